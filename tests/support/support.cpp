#include "support/support.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <utility>

#include "lab/process.hpp"
#include "reading/unique_reports.hpp"
#include "remedy/advisor.hpp"
#include "reports/renderers.hpp"
#include "sql/ddl.hpp"

namespace unknot::test {
namespace {

std::string facts_of(const Lock& lock) {
  std::string text = fmt::format("  {} {}.{} {} {} {} page {}", lock.waiting ? "waits" : "holds",
                                 lock.schema.value_or(""), lock.table, lock.index.value_or(""),
                                 name_of(lock.mode), name_of(lock.kind), lock.page);
  for (const Record& record : lock.records) {
    text += fmt::format(" heap {}", record.heap_no);
    for (const Field& field : record.fields) text += " " + to_hex(field.bytes());
  }
  return text + "\n";
}

}  // namespace

void check_says(std::string_view text, std::string_view part, bool wanted, const char* file,
                int line) {
  const auto on_one_line = [](std::string_view lines) {
    return squeezed(replace_all(lines, "\n", " "));
  };
  const bool found = contains(on_one_line(text), on_one_line(part));
  CHECK_MESSAGE(found == wanted, fmt::format("{}:{}: {} \"{}\" in:\n{}", file, line,
                                             wanted ? "no" : "unwanted", part, text));
}

std::string read(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

std::string scratch(const std::string& name) {
  static const lab::TemporaryFolder folder;
  return folder.path() / name;
}

std::string write_scratch(const std::string& name, std::string_view text) {
  const std::filesystem::path path = scratch(name);
  std::filesystem::create_directories(path.parent_path());
  std::ofstream(path) << text;
  return path;
}

std::vector<std::string> files_under(const std::string& folder, std::string_view suffix) {
  std::vector<std::string> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.path().string().ends_with(suffix)) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  REQUIRE_FALSE(files.empty());
  return files;
}

std::string server_report(const std::string& name, const std::string& server) {
  const std::string status = read(fmt::format("tests/data/servers/{}/{}.log", name, server));
  const std::size_t start = status.find("LATEST DETECTED DEADLOCK");
  REQUIRE(start != std::string::npos);
  return status.substr(start, status.find("------------\nTRANSACTIONS", start) - start);
}

Analysed diagnose_texts(const std::vector<std::string>& texts, const std::string& ddl,
                        const parsers::Rules& rules) {
  std::vector<Report> reports;
  std::vector<AppLog> logs;
  std::vector<Warning> warnings;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    parsers::Input input =
        parsers::read_string(texts[i], fmt::format("input-{}.log", i + 1), rules);
    std::ranges::move(input.reports, std::back_inserter(reports));
    std::ranges::move(input.logs, std::back_inserter(logs));
    std::ranges::move(input.warnings, std::back_inserter(warnings));
  }
  reading::UniqueReports unique;
  for (const Report& report : std::exchange(reports, {})) unique.add(report);
  unique.conclude();
  for (std::size_t i = 0; i < unique.size(); ++i) reports.push_back(unique.get(i));
  Analysed analysis;
  static_cast<Analysis&>(analysis) = analysis::analyze(
      std::move(reports), std::move(logs), {.catalog = sql::Catalog(sql::parse_schema(ddl))},
      [&](const Deadlock& deadlock) { analysis.deadlocks.push_back(deadlock); });
  analysis.inputs = {"input-1.log"};

  std::ranges::move(warnings, std::back_inserter(analysis.warnings));
  return analysis;
}

Analysed analyze_texts(const std::vector<std::string>& texts, const std::string& ddl,
                       const parsers::Rules& rules) {
  Analysed analysis = diagnose_texts(texts, ddl, rules);
  remedy::advise(analysis, {sql::Catalog(sql::parse_schema(ddl))});
  return analysis;
}

std::string as_text(const Analysis& analysis) {
  std::string text = reports::analysis_as_text(analysis, {.verbose = true, .width = 400});
  for (const Warning& warning : analysis.warnings) text += reports::warning_line(warning);
  return text;
}

std::string facts_of(const std::vector<Report>& reports) {
  std::string text;
  for (const Report& report : reports) {
    text += fmt::format("{} victim {}\n", report.time ? format_time(report.time->wall) : "no time",
                        report.victim.value_or(0));
    for (const Transaction& t : report.transactions) {
      text += fmt::format("({}) trx {} thread {} undo {} user {}: {}\n", t.number,
                          t.trx_id.value_or(""), t.thread_id.value_or(0), t.undo_entries, t.user,
                          squeezed(t.statement.value_or("")));
      for (const Lock& lock : t.holds) text += facts_of(lock);
      if (t.waits_for) text += facts_of(*t.waits_for);
    }
  }
  return text;
}

std::string awkward_logs() {
  const std::string key =
      "<img src=x onerror=alert(1)>\"]-->\\ &amp; ``` [a](http://b) @c \xc2\x9b\x07\xff 上海";
  for (const char* name : {"innodb.log", "app.log"}) {
    std::string text = read(std::string("samples/sms-callback/") + name);
    text = replace_all(replace_all(text, "'2136414128938418176'", "'" + key + "'"), "user_sms",
                       "=cmd|calc");
    write_scratch(std::string("awkward <b>/") + name, replace_all(text, "`msg`", "`<script>\"x`"));
  }
  return shell_word(scratch("awkward <b>"));
}

std::string xpath(const std::string& xml, const std::string& query) {
  return std::string(trim(output_of(
      fmt::format("xmllint --xpath {} {}", shell_word(query), write_scratch("report.xml", xml)))));
}

std::string scenario_in(const std::string& page) {
  const std::size_t start = page.find("```sql\n") + 7;
  const std::string example = page.substr(start, page.find("```", start) - start);
  std::string setup = contains(example, "-- deadlock") ? "" : "expect race;\n";
  std::string schedule;
  std::map<char, std::string> steps;
  for (const std::string_view line : split(example, '\n')) {
    const bool is_step = line.starts_with("/* ");
    (is_step ? steps[line[3]] : setup).append(line).append("\n");
    if (is_step && !contains(line, "*/ require ")) schedule += fmt::format(" {}", line[3]);
  }
  return fmt::format(
      "unknot-scenario 1; {} message A; {} COMMIT; message B; {} COMMIT; schedule{};", setup,
      steps['A'], steps['B'], schedule);
}

Result shell(const std::string& command) {
  const char* binary = std::getenv("UNKNOT");
  const std::string folder =
      std::filesystem::absolute(binary != nullptr ? binary : "build/unknot").parent_path();
  const std::string script =
      write_scratch("command.sh", fmt::format("PATH={}:$PATH\n{}\n", shell_word(folder), command));
  const int status = lab::Process({lab::find_program("bash"), "-c",
                                   R"(exec bash "$0" >"$0.out" 2>"$0.err")", script},
                                  scratch("shell.log"))
                         .wait();
  return {status, read(script + ".out"), read(script + ".err")};
}

void check_refused(const std::string& command, std::string_view cause) {
  const Result result = shell(command);
  CHECK_MESSAGE(result.status == 2, command, result.err);
  CHECK(result.out.empty());
  CHECK_SAYS(result.err, cause);
}

std::string output_of(const std::string& command, int status) {
  const Result result = shell(command);
  REQUIRE_MESSAGE(result.status == status, command, "\n", result.out.substr(0, 2000), result.err);
  return result.out;
}

}  // namespace unknot::test
