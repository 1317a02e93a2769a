#pragma once

// Builds a plan. Its members are in queries.cpp, searches.cpp, writes.cpp, foreign_keys.cpp and
// triggers.cpp.

#include "locking/planning/conditions.hpp"
#include "locking/planning/join.hpp"

namespace unknot::locking {

/// Rows that are written, as the indexes, foreign keys and triggers see it.
struct Change {
  std::size_t access = 0;
  KeyRanges before{};                  ///< None for an insert,
  KeyRanges after{};                   ///< and none for a delete.
  std::vector<std::string> columns{};  ///< Those that an update may change.
  When when = When::always;
  LockMode duplicate_mode = LockMode::shared;
};

class Planner {
 public:
  Planner(const Schema& schema, const Session& session) : schema_(schema), session_(session) {}

  void add_statement(sql::Statement statement);
  Plan finish() { return std::move(plan_); }

 private:
  /// How the tables of a query are read where it has no locking clause.
  struct Reading {
    Role role = Role::named;
    std::optional<LockMode> mode{};
    std::vector<const sql::TableRef*> common_tables{};  ///< Of the WITH clauses in scope.
    bool wants_one_row = false;
  };

  // queries.cpp
  [[nodiscard]] std::optional<LockMode> mode_of_reads() const;
  void add_query(const sql::Query& query, Known known, Reading reading);
  void add_derived(const sql::TableRef& table, const Known& known, Reading reading);
  void add_subqueries(const sql::Expression& expression, const Known& known, Reading reading);
  [[nodiscard]] Access access_for(const JoinStep& step, const Reading& reading) const;
  void add_write(std::size_t access, const Known& known);

  // searches.cpp
  std::size_t add_access(Access access);
  void add_request(LockRequest request);
  void add_search(std::size_t access, const JoinStep& step);
  void add_search_without_definition(LockRequest request);
  void add_lookup(LockRequest request, const Table& table, const Index* index);
  void add_range(LockRequest request, const Table& table, const Index* index, bool descending);

  // writes.cpp
  void add_insert(const Known& known);
  void add_upsert(const Change& insertion, std::size_t duplicate, const Known& known);
  void add_auto_increment(std::size_t access);
  [[nodiscard]] Change update_of(std::size_t access, const KeyRanges& rows,
                                 const Known& known) const;
  void add_change(const Change& change);
  void add_change_without_definition(const Change& change);
  void add_entry(const Change& change, const Table& table, const Index* index);
  void add_split_gap();
  void add_duplicate_check(const Change& change, const Table& table, const Index& index);
  void add_gap_of_old_upsert(LockRequest check);

  // foreign_keys.cpp
  void add_parent_checks(const Change& change, const Table& child, const Index& index);
  void add_child_checks(const Change& change, const Table& parent, const Index& index);
  void add_children(const Change& change, const Table& child, const ForeignKey& key);

  // triggers.cpp
  void add_triggers(const Change& change, bool before);
  void add_body(const sql::BodyStep& step, const sql::Rewriter& with_row_values);

  const Schema& schema_;
  const Session& session_;
  Plan plan_;
  const sql::Statement* statement_ = nullptr;    ///< The one in hand, which may be a trigger's.
  std::vector<const Trigger*> triggers_;         ///< Those that are running.
  std::vector<const ForeignKey*> cascades_;      ///< The same.
  std::vector<const sql::TableRef*> expanding_;  ///< Common tables, which may be recursive.
  bool conditional_ = false;
};

/// Past this many visits to tables, no more triggers and cascades are followed.
constexpr std::size_t max_accesses = 500;

}  // namespace unknot::locking
