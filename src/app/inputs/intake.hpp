#pragma once

#include <map>

#include "app/options.hpp"
#include "locating/locator.hpp"
#include "model/scenario.hpp"
#include "parsers/input.hpp"
#include "sql/catalog.hpp"

namespace unknot::app {

struct InputPath {
  std::string name;
  bool named;  ///< By the user, rather than found in a folder.
};

/// Sorts the inputs into schemas, scenarios and logs, and keeps the account of what the logs turned
/// out to be. Throws InputError or io::ReadError.
class Intake {
 public:
  /// Without `reads_stdin`, no paths means no inputs.
  explicit Intake(const Options& all_options, bool reads_stdin = true);

  /// Refuses a log that is of no use, or else notes it. Returns whether it is of use.
  bool judge(const InputPath& path, const parsers::InputVerdict& verdict);

  /// Past a few of one kind they are only counted.
  void warn(std::vector<Warning> more);

  /// Refuses if nothing was of use. Returns the warnings.
  std::vector<Warning> conclude();

  /// Of all the logs, of use or not.
  [[nodiscard]] std::vector<std::string_view> names() const;

  /// What the user has stated, and else the version in the heading of a slow or a general log.
  [[nodiscard]] ServerFacts server() const;

  /// Of the logs that are plain files, as they are on disk.
  [[nodiscard]] std::uint64_t known_bytes() const;

  const InputOptions& options;
  const parsers::Rules rules;
  locating::Locator locator;
  std::vector<InputPath> logs;
  sql::Catalog catalog;
  std::vector<Warning> schema_warnings;  ///< They are among those that `conclude` returns.
  std::vector<Scenario> scenarios;
  std::vector<std::string_view> files;  ///< The logs that are of use.
  bool incomplete = false;
  bool has_server_output = false;
  bool only_views = false;
  bool only_statements = false;  ///< All of them are a server's logs of statements.

 private:
  std::vector<Warning> warnings_;
  std::map<std::string, std::size_t> warnings_by_code_;
  std::string first_problem_;
  bool has_empty_log_ = false;
  const OutputOptions& output_;
};

}  // namespace unknot::app
