// Values that occur nowhere else are planted in the inputs, and looked for in all that is printed.

#include <fmt/core.h>

#include <filesystem>
#include <random>

#include "redaction/redactor.hpp"
#include "reports/formats.hpp"
#include "support/servers.hpp"
#include "support/support.hpp"

namespace unknot::test {
namespace {

class Secrets {
 public:
  explicit Secrets(unsigned seed) : random_(seed) {}

  std::string word() { return plant("zq", 'a', 26, 8); }
  std::string digits(std::size_t count) { return plant("7", '0', 10, count); }

  /// As SQL writes it between quotes, with something that could put a reader out of step.
  std::string awkward(std::size_t kind) {
    constexpr auto middles = std::to_array<std::string_view>(
        {"''", "\n", "\\'", "\\\\", "王錦", " -- ", "/*", "\"", "|", "?", "`", "; "});
    const std::string start = word();
    return fmt::format("{}{}{}", start, middles.at(kind % middles.size()), word());
  }

  [[nodiscard]] bool any_in(std::string_view text) const {
    return std::ranges::any_of(planted_, [&](const std::string& secret) {
      return contains(text, secret) || contains(text, to_hex(secret));
    });
  }

  void check_hidden(const std::string& command) const {
    const Result result = shell(command + " --redact -v");
    CHECK_MESSAGE(result.status <= 1, command, result.err);
    CHECK_MESSAGE(!result.out.empty(), command, result.err);
    CHECK_MESSAGE(!any_in(result.out + result.err), command, "\n", result.out, result.err);
  }

  /// In each format of each command that needs no server.
  void check_hidden_in_reports(const std::string& files) const {
    const Result plain = shell("unknot analyze -v --format html " + files);
    REQUIRE_MESSAGE(any_in(plain.out), "nothing was planted in ", files, plain.err);
    for (const reports::Format& format : reports::formats()) {
      const std::string rest = fmt::format("{} --format {}", files, format.name);
      check_hidden("unknot analyze " + rest);
      if (format.lint != nullptr) check_silent("unknot lint " + rest);
      if (format.plan != nullptr) check_silent("unknot plan --no-verify " + rest);
      if (format.live)
        check_silent(fmt::format("cat {} | unknot watch --format {}", files, format.name));
    }
  }

 private:
  /// It may refuse the input, but not by quoting it.
  void check_silent(const std::string& command) const {
    const Result result = shell(command + " --redact -v");
    CHECK_MESSAGE(result.status <= 2, command, result.err);
    CHECK_MESSAGE(!any_in(result.out + result.err), command, "\n", result.out, result.err);
  }

  std::string plant(std::string secret, char first, unsigned choices, std::size_t size) {
    while (secret.size() < size)
      secret += static_cast<char>(first + static_cast<char>(random_() % choices));
    return planted_.emplace_back(secret);
  }

  std::mt19937 random_;
  std::vector<std::string> planted_;
};

/// The founding sample with new keys, user and host, and `value` in each UPDATE.
std::string planted_sample(Secrets& secrets, const std::string& value) {
  const std::string key = secrets.digits(7);
  const std::vector<std::pair<std::string, std::string>> changes{
      {"2136414", key},
      {to_hex("2136414"), to_hex(key)},
      {"user_sms", secrets.word()},
      {"localhost", secrets.word()},
      {"north", secrets.word()},
      {"SET success_count",
       fmt::format("/* {} */ SET note = '{}', success_count", secrets.word(), value)},
      {"`success_count` int", "`note` varchar(9) DEFAULT NULL, `success_count` int"}};
  for (const std::string name : {"innodb.log", "app.log", "schema.sql"}) {
    std::string text = read("samples/sms-callback/" + name);
    for (const auto& [from, to] : changes) text = replace_all(text, from, to);
    write_scratch("planted/" + name, text);
  }
  return scratch("planted/");
}

TEST_SUITE_BEGIN("redaction");

TEST_CASE("a number is hidden by its place, and not by its value") {
  redaction::Redactor redactor;
  CHECK(redactor.sql("SELECT NOW(3), CAST(n AS DECIMAL(12,2)), CHAR(3) FROM t WHERE id IN (0, 1) "
                     "ORDER BY 1, 2 LIMIT 1") ==
        "SELECT NOW(3), CAST(n AS DECIMAL(12,2)), CHAR(9000001) FROM t WHERE id IN (9000002, "
        "9000003) ORDER BY 1, 2 LIMIT 1");
}

TEST_CASE("no planted value is printed, whatever it holds") {
  for (unsigned seed = 0; seed < 12; ++seed) {
    Secrets secrets(seed);
    const std::string folder = planted_sample(secrets, secrets.awkward(seed));
    secrets.check_hidden_in_reports(fmt::format("{0}innodb.log {0}app.log", folder));
    secrets.check_hidden(fmt::format("unknot analyze {}app.log", folder));
  }
}

TEST_CASE("nor from a report in GBK, or one that was exported as SQL") {
  Secrets secrets(20);
  const std::string value = secrets.word() + "王錦', memo = '";
  const std::string report = planted_sample(secrets, value + secrets.word()) + "innodb.log";
  output_of(fmt::format("iconv -f UTF-8 -t GBK {} > {}", report, scratch("gbk.log")));
  secrets.check_hidden_in_reports(scratch("gbk.log"));
  secrets.check_hidden_in_reports(
      write_scratch("export.log", fmt::format("INSERT INTO status VALUES ('InnoDB', '', '{}');\n",
                                              replace_all(read(report), "'", "''"))));
}

TEST_CASE("nor from a framework's log, or any of the server's") {
  unsigned seed = 30;
  for (const std::string& error_log : files_under("tests/data/captures", "/error.log")) {
    const std::filesystem::path folder = std::filesystem::path(error_log).parent_path();
    Secrets secrets(++seed);
    const std::string word = secrets.word();
    const std::string condition = fmt::format(" WHERE '{}' <> {} AND ", word, secrets.digits(9));
    std::string files;
    for (const std::string& file : files_under(folder, "")) {
      if (file.ends_with(".json") || file.ends_with(".sql") || contains(file, "threads")) continue;
      const std::string name = std::filesystem::path(file).filename();
      files +=
          " " + write_scratch("capture/" + name, replace_all(read(file), " WHERE ", condition));
    }
    secrets.check_hidden_in_reports(files);
  }
}

TEST_CASE("nor by verify or lint --confirm, though the server quotes it in an error") {
  unsigned seed = 40;
  for (const reports::Format& format : reports::formats()) {
    Secrets secrets(++seed);
    const bool too_long_for_its_column = seed % 2 == 0;
    const std::string folder =
        planted_sample(secrets, too_long_for_its_column ? secrets.awkward(seed) : secrets.word());
    const std::string rest =
        fmt::format("{} --format {} {}", folder, format.name, flags_for(mariadb()));
    if (format.proof != nullptr) secrets.check_hidden("unknot verify --remedy sort_keys " + rest);
    if (format.lint != nullptr) secrets.check_hidden("unknot lint --confirm " + rest);
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace unknot::test
