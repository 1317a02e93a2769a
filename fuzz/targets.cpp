#include "targets.hpp"

#include <fmt/core.h>

#include <cstdlib>

#include <utility>

#include "analysis/analyze.hpp"
#include "lint/linter.hpp"
#include "lint/plan_rule.hpp"
#include "locating/snippets.hpp"
#include "locating/tags.hpp"
#include "locking/listing.hpp"
#include "model/errors.hpp"
#include "parsers/applog/p6spy_format.hpp"
#include "parsers/input.hpp"
#include "parsers/plan_file.hpp"
#include "parsers/signs.hpp"
#include "reading/unique_reports.hpp"
#include "remedy/advisor.hpp"
#include "remedy/building/builder.hpp"
#include "remedy/editor.hpp"
#include "remedy/problems.hpp"
#include "remedy/scenario_file.hpp"
#include "remedy/writing/advice.hpp"
#include "reports/formats.hpp"
#include "sql/confine.hpp"
#include "sql/ddl.hpp"
#include "sql/parser.hpp"
#include "sql/printer.hpp"
#include "sql/signature.hpp"

namespace unknot::fuzz {
namespace {

void require(bool holds, std::string_view what) {
  if (holds) return;
  fmt::print(stderr, "it does not hold that {}\n", what);
  std::abort();
}

void require_harmless(std::string_view report) {
  for (const std::string_view line : split(report, '\n'))
    require(is_readable(replace_all(line, "\t", " ")),
            "a report is UTF-8 with no control characters");
}

const sql::Catalog& some_schema() {
  static const sql::Catalog catalog{
      sql::parse_schema("CREATE TABLE msg (id BIGINT PRIMARY KEY, batch_name VARCHAR(32), "
                        "success_count INT, KEY ix_batch_name (batch_name));"
                        "CREATE TABLE t (id INT PRIMARY KEY, a DECIMAL(9,2), b DATETIME(3), msg_id "
                        "BIGINT, UNIQUE KEY a (a, b),"
                        " FOREIGN KEY (msg_id) REFERENCES msg (id) ON DELETE CASCADE);"
                        "CREATE TRIGGER counted AFTER INSERT ON t FOR EACH ROW UPDATE msg SET "
                        "success_count = 1 WHERE id = NEW.msg_id;")};
  return catalog;
}

/// The input's size picks the format and whether to redact, so that each run is short.
const reports::Format& format_for(std::string_view input) {
  return reports::formats()[input.size() % reports::formats().size()];
}

void analyze(std::string_view input, parsers::Input parsed, Depth depth) {
  const reports::Format& format = format_for(input);
  reading::UniqueReports unique;
  for (const Report& report : std::exchange(parsed.reports, {})) unique.add(report);
  unique.conclude();
  for (std::size_t i = 0; i < unique.size(); ++i) parsed.reports.push_back(unique.get(i));
  redaction::Redactor redactor;
  Analysis analysis = analysis::analyze(
      std::move(parsed.reports), std::move(parsed.logs),
      {.catalog = some_schema(),
       .redactor = input.size() % 2 == 0 ? &redactor : nullptr,
       .with_waits = true,
       .snapshots = std::move(parsed.snapshots)},
      [&](const Deadlock& deadlock) {
        if (format.deadlock != nullptr)
          require_harmless(format.deadlock(deadlock, 0, {.width = 40, .strict_width = true}));
      });
  if (depth == Depth::analysis) return;
  remedy::advise(analysis, {some_schema()});
  analysis.problems = remedy::problems_of(analysis);
  for (const Group& group : analysis.groups) {
    const remedy::Candidates candidates = remedy::build_scenarios(group.example, {some_schema()});
    if (!candidates.all.empty())
      remedy::write_scenario(candidates.all[candidates.all.size() / 3].build());
  }
  require_harmless(format.analysis(analysis, {}));
}

void lint(std::string_view input, std::vector<AppLog> logs, Depth depth) {
  lint::Linter linter(some_schema());
  for (AppLog& log : logs) linter.add(std::move(log));
  Lint found = linter.finish();
  if (depth == Depth::analysis) return;
  for (Finding& finding : found.findings) {
    finding.remedies = remedy::advise(finding, {some_schema()}, found.framework);
    remedy::build_scenarios(finding, {some_schema()});
  }
  if (const auto render = format_for(input).lint) require_harmless(render(found, {}));
}

/// The readers take their shortcuts only in what is like something that they have read.
void read_repeatedly(std::string_view input) {
  constexpr int times = 5;
  parsers::InputReader reader("input", parsers::builtin_rules(), true);
  std::size_t lines = 0;
  for (int time = 0; time < times; ++time) lines += reader.feed_lines(input, lines + 1);
  reader.finish();
}

void innodb(std::string_view input, Depth depth) {
  read_repeatedly(input);
  analyze(input, parsers::read_string(input, "input", parsers::builtin_rules(), true), depth);
}

void statement_log(std::string_view input, Depth depth) {
  parsers::tells_of_a_victim(input);
  read_repeatedly(input);
  parsers::Input parsed = parsers::read_string(input, "input");
  lint(input, parsed.logs, depth);
  analyze(input, std::move(parsed), depth);
}

void statements(std::string_view input, Depth depth) {
  sql::to_sql(sql::parse_statement(input));
  const LockListing listing = locking::list_locks(input, "input", some_schema(), {});
  if (const auto render = format_for(input).locks) require_harmless(render(listing, {}));
  sql::without_values(input);
  const sql::Signature signature = sql::signature_of(input);
  require(sql::same_statement(signature, false, signature), "a statement is the same as itself");
  AppLog log;
  for (const std::string_view text : split(input, ';')) {
    log.events.push_back({.kind = text.empty() ? EventKind::commit : EventKind::statement,
                          .thread = "main",
                          .sql = std::string(text),
                          .source = {"input", log.events.size() + 1}});
  }
  lint(input, {log}, depth);
  sql::confine(input, {{"msg", "t"}});
}

void schema(std::string_view input, Depth /*depth*/) {
  const Schema read = sql::parse_schema(input);
  for (const Table& table : read.tables) {
    sql::parse_schema(sql::create_table(table));
    // Its own text serves as the bytes of a record.
    for (const Index& index : table.indexes) {
      Record record{.heap_no = 2};
      for (std::size_t i = 0; i < table.columns.size(); ++i) {
        Field& field = record.fields.emplace_back();
        field.size = static_cast<std::uint8_t>(
            input.copy(field.room.data(), (input.size() + i) % 9, i % input.size()));
      }
      const Lock lock{.table = table.name, .index = index.name, .records = {record}};
      analysis::analyze({{.transactions = {{.number = 1, .trx_id = "1", .waits_for = lock}},
                          .has_headings = true}},
                        {}, {.catalog = sql::Catalog(read)});
    }
  }
}

/// Its last line is a statement, which uses what the lines before it define.
void routines(std::string_view input, Depth /*depth*/) {
  const std::size_t last =
      input.rfind('\n', input.size() - std::min<std::size_t>(input.size(), 2)) + 1;
  const sql::Catalog catalog(sql::parse_schema(input.substr(0, last)));
  sql::parse_body(input);
  locking::list_locks(input.substr(last), "input", catalog, {});
}

void source(std::string_view input, Depth /*depth*/) {
  locating::snippets_in_code(std::string(input));
  locating::snippets_in_mapper(input);
  locating::snippets_in_script(input);
  locating::site_in_comments(input);
}

/// The files that tell unknot what to do.
void settings(std::string_view input, Depth /*depth*/) {
  if (input.starts_with('{')) {
    const FixPlan plan = parsers::read_plan(input, "input");
    std::ignore = lint::RuleKeeper(plan.clauses).progress(plan, some_schema());
  } else if (contains(input, "[")) {
    parsers::parse_format(input, "input");
  } else {
    parsers::rules_for_p6spy_format(input);
  }
}

void scenario(std::string_view input, Depth /*depth*/) {
  if (!remedy::is_scenario(input)) return;
  const Scenario read = remedy::read_scenario(input, "input");
  remedy::write_scenario(read);
  const remedy::Remedy& remedy = remedy::catalogue()[input.size() % remedy::catalogue().size()];
  const remedy::Subject subject(read);
  const remedy::Fix fix = remedy.apply(subject);
  require(!remedy::write_advice(remedy, subject, fix, {Framework::java}).summary.empty(),
          "a change can be described");
  remedy::write_scenario(remedy::edited_scenario(subject, fix.edits));
}

/// These are answers, where any other exception is a fault.
template <void (*Run)(std::string_view, Depth)>
void allowing_refusal(std::string_view input, Depth depth) {
  try {
    Run(input, depth);
  } catch (const InputError&) {
    return;
  } catch (const remedy::DoesNotFit&) {
    return;
  } catch (const sql::Refused&) {
    return;
  }
}

}  // namespace

std::span<const Target> targets() {
  static constexpr auto table = std::to_array<Target>({
      {"innodb", allowing_refusal<innodb>},
      // One reader takes them all. Each has its own seeds, so that each gets its share of the time.
      {"applog", allowing_refusal<statement_log>},
      {"frameworks", allowing_refusal<statement_log>},
      {"querylog", allowing_refusal<statement_log>},
      {"waits", allowing_refusal<statement_log>},
      {"sql", allowing_refusal<statements>},
      {"schema", allowing_refusal<schema>},
      {"routines", allowing_refusal<routines>},
      {"scenario", allowing_refusal<scenario>},
      {"source", allowing_refusal<source>},
      {"settings", allowing_refusal<settings>},
  });
  return table;
}

}  // namespace unknot::fuzz
