#pragma once

// Exports of the views that show sessions and their locks, on MySQL and MariaDB.

#include "model/snapshot.hpp"
#include "parsers/querylog/exported_table.hpp"

namespace unknot::parsers {

class SessionViews {
 public:
  [[nodiscard]] static std::optional<View> view_with(const std::vector<std::string>& columns);

  void add(View view, const ExportedRow& row);

  /// Without `all`, it keeps the last, which may get another row.
  std::vector<Snapshot> take(bool all);

  /// A list of thread ids does not count.
  [[nodiscard]] bool has_any() const { return has_any_; }

 private:
  std::vector<Snapshot> snapshots_;
  bool has_any_ = false;
};

}  // namespace unknot::parsers
