#pragma once

#include <doctest/doctest.h>

#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/analyze.hpp"
#include "model/text.hpp"
#include "parsers/input.hpp"

/// Checks that `text` has `part`, however it was wrapped, and shows the text if it does not.
#define CHECK_SAYS(text, part) ::unknot::test::check_says(text, part, true, __FILE__, __LINE__)
#define CHECK_OMITS(text, part) ::unknot::test::check_says(text, part, false, __FILE__, __LINE__)

namespace unknot::test {

void check_says(std::string_view text, std::string_view part, bool wanted, const char* file,
                int line);

std::string read(const std::string& path);
/// A path in a folder that is removed when the tests end.
std::string scratch(const std::string& name);
std::string write_scratch(const std::string& name, std::string_view text);
/// The files under `folder` whose names end in `suffix`, sorted.
std::vector<std::string> files_under(const std::string& folder, std::string_view suffix);

/// The report of tests/data/servers/NAME/SERVER.log, without the rest of the status.
std::string server_report(const std::string& name, const std::string& server = "mysql-8.4");

struct Analysed : Analysis {
  std::vector<Deadlock> deadlocks;
};

/// Each text is an input of its own.
Analysed analyze_texts(const std::vector<std::string>& texts, const std::string& ddl = {},
                       const parsers::Rules& rules = parsers::builtin_rules());
/// The same without the advice, which takes most of the time.
Analysed diagnose_texts(const std::vector<std::string>& texts, const std::string& ddl = {},
                        const parsers::Rules& rules = parsers::builtin_rules());
std::string as_text(const Analysis& analysis);

/// Every fact of the reports on one line each, for comparing two readings.
std::string facts_of(const std::vector<Report>& reports);

/// The folder of a sample with text that every format could mistake for its own, in a key, a table
/// and a user.
std::string awkward_logs();
std::string xpath(const std::string& xml, const std::string& query);

/// The example of a page of `explain`: the set-up, and then each step behind `/* A */` or `/* B
/// */`.
std::string scenario_in(const std::string& page);

struct Result {
  int status = 0;
  std::string out;
  std::string err;
};

/// Runs a shell command, in which `unknot` is the binary under test.
Result shell(const std::string& command);

/// Checks that it exits 2, writes no report, and names `cause`.
void check_refused(const std::string& command, std::string_view cause);

/// The standard output of a command that has to exit with `status`.
std::string output_of(const std::string& command, int status = 0);

}  // namespace unknot::test
