#pragma once

// Builds a plan. Its members are in queries.cpp, searches.cpp, writes.cpp, foreign_keys.cpp and
// programs.cpp.

#include <map>

#include "locking/planning/conditions.hpp"
#include "locking/planning/join.hpp"

namespace unknot::locking {

/// Rows that are written, as the indexes, foreign keys and triggers see it.
struct RowChange {
  std::size_t access = 0;
  KeyRanges before{};                  ///< None for an insert,
  KeyRanges after{};                   ///< and none for a delete.
  std::vector<std::string> columns{};  ///< Those that an update may change.
  KeyRange assigned{};
  When when = When::always;
  LockMode duplicate_mode = LockMode::shared;
};

/// What `column` holds in the row that `access` has come to. It is shown as "label.column".
sql::Value value_from(const Access& access, const std::string& column, std::string_view label);

class Planner {
 public:
  Planner(sql::Bound statement, const Session& session)
      : plan_{.statement = std::move(statement)}, session_(session) {}

  Plan plan() &&;

 private:
  /// How the tables of a query are read where it has no locking clause.
  struct Reading {
    Role role = Role::named;
    std::optional<LockMode> mode{};
    std::vector<const sql::TableRef*> common_tables{};  ///< Of the WITH clauses in scope.
    bool wants_one_row = false;
  };

  /// A trigger or a routine that is running.
  struct Frame {
    const sql::Program* program = nullptr;
    const RowChange* row = nullptr;  ///< What NEW and OLD are, in a trigger.
    std::map<std::string, sql::Value> variables{};
    std::map<std::string, const sql::Statement*> cursors{};
    std::size_t outer_branches = 0;
    bool has_returned = false;
  };

  [[nodiscard]] const Catalog& catalog() const { return plan_.statement.catalog; }
  void note_opaque(std::string why);
  /// Notes it, if the plan has grown too large to go on.
  bool is_past_a_limit(bool is_past = false);

  // queries.cpp
  void add_statement(const sql::Statement& statement);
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
  void add_range(LockRequest request, const Table& table, const Index* index, bool ordered,
                 bool descending);

  // writes.cpp
  void add_insert(const Known& known);
  void add_upsert(const RowChange& insertion, std::size_t duplicate, const Known& known);
  void add_auto_increment(std::size_t access);
  [[nodiscard]] RowChange update_of(std::size_t access, const KeyRanges& rows,
                                    const Known& known) const;
  void add_change(const RowChange& change);
  void add_change_without_definition(const RowChange& change);
  void add_entry(const RowChange& change, const Table& table, const Index* index);
  void add_split_gap();
  void add_duplicate_check(const RowChange& change, const Table& table, const Index& index);
  void add_gap_of_old_upsert(LockRequest check);

  // foreign_keys.cpp
  void add_parent_checks(const RowChange& change, const Table& child, const Index& index);
  void add_child_checks(const RowChange& change, const Table& parent, const Index& index);
  void add_children(const RowChange& change, const Table& child, const ForeignKey& key);

  // programs.cpp
  void add_triggers(const RowChange& change, bool before);
  void add_call(const sql::Expression& call);
  void add_program(Frame frame);
  void add_step(const sql::BodyStep& step, Frame& frame);
  void add_steps(const std::vector<sql::BodyStep>& steps, Frame& frame);
  void add_choice(const sql::BodyStep& choice, Frame& frame);
  void add_loop(const sql::BodyStep& loop, Frame& frame);
  void add_inner(sql::Statement statement, Frame& frame);
  sql::Expression add_inner(const sql::Expression& expression, const Frame& frame);
  void fill_in(sql::Statement& statement, const Frame& frame);

  Plan plan_;
  const Session& session_;
  const sql::Statement* statement_ = nullptr;    ///< The one in hand, which may be a program's.
  std::vector<const sql::Program*> programs_;    ///< Those that are running.
  std::vector<const ForeignKey*> cascades_;      ///< The same.
  std::vector<const sql::TableRef*> expanding_;  ///< Common tables, which may be recursive.
  std::vector<Branching> branches_;
  std::optional<std::size_t> cause_;
  bool in_a_select_ = false;  ///< The running function was called by one.
  int next_source_ = 0;
  std::size_t steps_ = 0;
};

/// Past this many visits to tables, no more programs and cascades are followed.
constexpr std::size_t max_accesses = 500;

}  // namespace unknot::locking
