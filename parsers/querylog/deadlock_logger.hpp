#pragma once

// What pt-deadlock-logger keeps of a deadlock: a row for each of two transactions.

#include "model/report.hpp"
#include "parsers/querylog/exported_table.hpp"

namespace unknot::parsers {

class DeadlockLogger {
 public:
  [[nodiscard]] static bool has_its_columns(const std::vector<std::string>& columns);

  void add(const ExportedRow& row);

  /// A line of a dump of its table. Returns whether it is one.
  bool feed_dump(std::string_view line, Source source);

  /// Without `all`, it keeps the last, which may get another row.
  std::vector<Report> take(bool all);

  [[nodiscard]] bool has_any() const { return has_any_; }

 private:
  std::vector<Report> reports_;
  std::string last_key_;
  bool has_any_ = false;
};

}  // namespace unknot::parsers
