#pragma once

// What the user asked for, as it was typed.

#include <optional>
#include <string>
#include <vector>

#include "lab/address.hpp"

namespace unknot::app {

struct InputOptions {
  std::vector<std::string> paths{};  ///< Files, folders and "-"; standard input if there are none.
  std::vector<std::string> schemas{};
  std::vector<std::string> sources{};  ///< Folders of the application's code.
  std::vector<std::string> log_formats{};
  std::string p6spy_format{};
  std::vector<std::string> encodings{};  ///< "NAME" or "FILE=NAME"
  std::string isolation{};
  std::string server_version{};
  std::vector<std::string> zones{};  ///< "ZONE" or "FILE=ZONE"
  std::optional<double> max_skew_seconds{};
  std::string since{};
  std::string until{};
  std::vector<std::string> tables{};
  std::string trace{};
  std::string message{};
  bool allow_empty = false;
  std::uint64_t max_spool_mib = std::uint64_t{64} * 1024;
  std::string baseline{};

  /// Empty if none is named for it.
  [[nodiscard]] std::string encoding_of(std::string_view file) const;
};

/// Whether the FILE of "FILE=..." is `file`, or the end of its path.
bool names_file(std::string_view wanted, std::string_view file);

struct OutputOptions {
  std::string format = "text";
  std::string path{};
  bool verbose = false;
  bool every_deadlock = false;
  bool redact = false;
  bool with_waits = false;
  std::vector<std::size_t> groups{};
};

struct ServerOptions {
  lab::MysqlAddress mysql{};
  std::string defaults_file{};
  bool ask_password = false;
};

/// Where scenarios run. A server that is not named is started privately.
struct LabFlags {
  std::string database{};
  std::string mysqld{};
  std::string redis{};
  std::vector<std::string> data{};
  bool keep = false;
};

struct Options {
  InputOptions input{};
  OutputOptions output{};
  ServerOptions server{};
  LabFlags lab{};

  std::string fail_on{};  ///< analyze: "any", "new", "waits" or empty.

  std::vector<std::string> remedies{};  ///< verify
  bool all_remedies = false;
  std::string emit{};
  bool load = false;
  bool no_verify = false;  ///< plan

  std::vector<std::string> ignored_rules{};  ///< lint
  std::string plan{};
  bool confirm = false;  ///< lint and locks

  std::string sql{};  ///< locks: statements, a file, or "-".

  bool from_start = false;  ///< watch
  double interval_seconds = 1;
  double min_wait_seconds = 5;

  std::string page{};  ///< explain: the pages are listed if it is empty.
};

}  // namespace unknot::app
