// The manual's commands are run, its quoted output is compared, and its links are followed.

#include <fmt/core.h>

#include <filesystem>
#include <utility>

#include "remedy/catalogue.hpp"
#include "support/json.hpp"
#include "support/servers.hpp"

namespace unknot::test {
namespace {

std::vector<std::string> pages_of_the_manual() {
  std::vector<std::string> pages = files_under("docs", ".md");
  append(pages, {"README.md", "samples/README.md"});
  return pages;
}

std::vector<std::string> blocks_in(const std::string& page, std::string_view language) {
  std::vector<std::string> blocks;
  const std::string fence = concat({"```", language, "\n"});
  for (std::size_t at = page.find(fence); at != std::string::npos; at = page.find(fence, at)) {
    at += fence.size();
    blocks.push_back(page.substr(at, page.find("```", at) - at));
  }
  return blocks;
}

/// A folder with a file for each name that the manual's commands use.
std::string readers_folder() {
  const std::string folder = scratch("reader");
  write_scratch("reader/transfer.sql", "UPDATE msg SET fail_count = 1 WHERE id = 1;");
  output_of(fmt::format(
      "top=$PWD; cd {}; ln -sfn $top/samples .; cp samples/sms-callback/{{app.log,schema.sql}} .; "
      "cp app.log spy.log; cp samples/sms-callback/innodb.log error.log; "
      "cp $top/tests/data/waits/row-mysql/{{slow.log,general.log,status.txt}} .; "
      "unknot analyze error.log --format json -o known.json",
      folder));
  return folder;
}

/// What would need the reader's own machines is pointed at those of the tests.
Result run_as_reader(const std::string& folder, std::string command) {
  command = command.substr(0, command.find("  #"));
  command = replace_all(command, "--host db1 --user dba -p",
                        "--user root --socket " + mariadb().socket());
  command = replace_all(command, "unknot watch", "timeout --preserve-status 1 unknot watch");
  if (const std::size_t pipe = command.find(" | "); pipe != std::string::npos)
    command.replace(0, pipe, "cat error.log");
  if (command.starts_with("unknot verify")) command += " " + flags_for(mariadb());
  if (command.starts_with("unknot plan") && !contains(command, "--no-verify"))
    command += " --user root --socket " + mariadb().socket();
  return shell(fmt::format("cd {}; {}", folder, command));
}

/// "..." stands for any lines, and the last line may be cut short.
void check_quotation(std::string_view quoted, std::string_view output) {
  std::size_t at = 0;
  bool may_skip = false;
  for (const std::string_view line : split(trim(quoted), '\n')) {
    if (line == "...") {
      may_skip = true;
      continue;
    }
    if (std::exchange(may_skip, false)) at = output.find(line, at);
    REQUIRE_MESSAGE((at != std::string_view::npos && output.substr(at).starts_with(line)), "no ",
                    std::string(line), "\nin ", std::string(output));
    at = std::min(output.find('\n', at), output.size() - 1) + 1;
  }
}

std::string anchor_of(std::string_view heading) {
  std::string anchor;
  for (const char c : lowered(heading.substr(heading.find(' ') + 1))) {
    if (is_letter(c) || is_digit(c) || c == '_' || c == '-' || c == ' ')
      anchor += c == ' ' ? '-' : c;
  }
  return anchor;
}

bool leads_somewhere(const std::filesystem::path& page, const std::string& link) {
  const std::size_t hash = link.find('#');
  const std::filesystem::path target = hash == 0 ? page : page.parent_path() / link.substr(0, hash);
  if (!exists(target) || hash == std::string::npos) return exists(target);
  const std::string text = read(target);
  return std::ranges::any_of(split(text, '\n'), [&](std::string_view line) {
    return line.starts_with('#') && anchor_of(line) == link.substr(hash + 1);
  });
}

TEST_SUITE_BEGIN("manual");

TEST_CASE("each command runs, and prints what the manual quotes") {
  std::size_t commands = 0;
  for (const std::string& name : pages_of_the_manual()) {
    const std::string page = read(name);
    if (!contains(page, "unknot ")) continue;
    const std::string folder = readers_folder();
    for (const std::string& block : blocks_in(page, "console")) {
      const std::size_t end = block.find('\n');
      INFO(name, ": ", block.substr(0, end));
      check_quotation(std::string_view(block).substr(end + 1),
                      run_as_reader(folder, block.substr(2, end - 2)).out);
      ++commands;
    }
    for (const std::string& block : blocks_in(page, "sh")) {
      for (const std::string_view line : split(block, '\n')) {
        if (!line.starts_with("unknot ") && !contains(line, "| unknot ")) continue;
        const Result result = run_as_reader(folder, std::string(line));
        CHECK_MESSAGE(result.status <= 1, name, ": ", std::string(line), "\n", result.err);
        ++commands;
      }
    }
  }
  CHECK(commands > 25);
}

TEST_CASE("each link leads to a file, and to a heading in it") {
  for (const std::string& name : pages_of_the_manual()) {
    const std::string page = read(name);
    for (std::size_t at = page.find("]("); at != std::string::npos; at = page.find("](", at + 1)) {
      const std::string link = page.substr(at + 2, page.find(')', at) - at - 2);
      CHECK_MESSAGE(leads_somewhere(name, link), name, ": ", link);
    }
  }
}

TEST_CASE("each remedy's page has an example that goes wrong, and that the remedy puts right") {
  for (const remedy::Remedy& remedy : remedy::catalogue()) {
    // The one leaves the deadlock as it is, and the other needs two versions of MySQL.
    if (remedy.id == "retry" || remedy.id == "upgrade_server") continue;
    const std::string scenario =
        scenario_in(output_of(fmt::format("unknot explain {}", remedy.id)));
    const Result result = shell(fmt::format("unknot verify {} --remedy {} --format json {}",
                                            write_scratch("page.scenario", scenario), remedy.id,
                                            flags_for(mariadb())));
    INFO(std::string(remedy.id), ": ", result.err);
    const json verification = json::parse(result.out)["verifications"].at(0);
    const json& tried = verification["remedies"].at(0);
    CHECK(verification["reproduced"] == true);
    CHECK_MESSAGE((tried["deadlock_free"] == true && tried["exact"]["no_fault"] == true),
                  tried["reason"].dump());
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace unknot::test
