#pragma once

#include <optional>
#include <set>

#include "lab/connection.hpp"
#include "model/evidence.hpp"
#include "model/report.hpp"
#include "model/schema.hpp"

namespace unknot::lab {

struct Observation {
  std::string status{};
  /// How many deadlocks the server had counted just before the status was taken, and just after.
  /// Absent if it does not count them.
  std::optional<std::uint64_t> counted_before{};
  std::optional<std::uint64_t> counted_after{};
  std::uint64_t uptime_seconds = 0;
};

/// Looks at a running server, in a read-only session that reads no table of the user's. All of its
/// calls throw ServerError.
class Observer {
 public:
  explicit Observer(const MysqlAddress& address);

  Observation observe();

  /// The tables on which `report` has locks, and those whose foreign keys refer to them. A table
  /// that the user may not see is left out.
  std::vector<Table> tables_of(const Report& report);

  /// The latest statements of the threads of `report`, from performance_schema, as the client would
  /// print them with tabs. Empty if the server keeps none, or the user may not see them.
  std::string history_of(const Report& report);

  /// The views of its sessions and their locks, as the client would print them with tabs. Empty if
  /// nobody waits. A view that the server lacks, or the user may not see, is left out.
  std::string views_of_waits(bool has_row_waits);

  /// One for each privilege for want of which the server has refused a query, given once.
  std::vector<Warning> take_warnings();

 private:
  std::string table_of(std::string_view columns, const std::string& query);
  std::optional<std::uint64_t> number_from(const std::string& query);
  std::optional<std::uint64_t> deadlock_count();
  std::vector<ResultRow> run_if_allowed(const std::string& query);

  Connection connection_;
  std::set<std::string_view> refused_;
  std::vector<Warning> warnings_;
};

}  // namespace unknot::lab
