#pragma once

#include <map>
#include <set>
#include <variant>

#include "model/app_log.hpp"
#include "model/report.hpp"
#include "model/snapshot.hpp"

namespace unknot {

/// With its last slash; empty for the working one.
std::string_view folder_of(std::string_view file);

/// Which inputs are of which server. Replicas and shards run the same jobs at the same times and
/// give out the same thread ids, and nothing that they print says who they are. So folders that
/// each have the same kind of a server's output are taken for different servers.
class Servers {
 public:
  /// A server's folder. Nothing stands for a file that may be any server's.
  using Id = std::optional<std::string_view>;

  void add(const Report& report) { add(report.source.file, report.from_error_log); }
  void add(const Snapshot& snapshot);
  void add(const AppLog& log);

  [[nodiscard]] Id of(std::string_view file) const;
  [[nodiscard]] bool may_be_one(std::string_view file, std::string_view other) const;

 private:
  using Output = std::variant<bool, View, Logger>;

  void add(std::string_view file, Output output);

  std::map<Output, std::string_view> first_folders_;
  std::set<std::string_view> folders_;
};

}  // namespace unknot
