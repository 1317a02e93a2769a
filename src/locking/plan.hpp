#pragma once

// What a statement does to which rows, and the locks that InnoDB takes for it.

#include "locking/ranges.hpp"
#include "model/lock.hpp"
#include "model/server.hpp"
#include "sql/binder.hpp"

namespace unknot::locking {

using sql::Catalog;

enum class Action : std::uint8_t { read, update, remove, insert };

/// How a statement comes to a table.
enum class Role : std::uint8_t {
  named,         ///< Its target, or one of its FROM clause.
  subquery,      ///< A derived table and a WITH clause too.
  source,        ///< Of INSERT ... SELECT.
  duplicate,     ///< The row that has the key of a new one.
  parent_check,  ///< A foreign key's, for a child row that is written.
  child_check,   ///< A foreign key's, for a parent row that goes.
  cascade,       ///< SET NULL too.
};

/// How entries are found in an index.
enum class Search : std::uint8_t { unique, equality, range, scan, unknown };

/// Whether the optimiser goes that way, or a setting is so.
enum class Likelihood : std::uint8_t { expected, possible, remote };

/// A way through an IF, a loop or a handler of a trigger or a routine.
struct Branching {
  std::string text{};                                  ///< As the body has it: "NEW.qty > 0".
  std::shared_ptr<const sql::Expression> condition{};  ///< With the values at hand; may be null.
  std::shared_ptr<const sql::Expression>
      opposite{};  ///< The condition of the branch that it is the ELSE of.
};

/// One visit to one table.
struct Access {
  std::string schema{};
  std::string table{};
  const Table* definition = nullptr;
  Action action = Action::read;
  Role role = Role::named;
  std::optional<LockMode> mode{};  ///< None for a plain read, and for new rows.
  KeyRanges filter = every_key;    ///< The rows that it wants, or those that it inserts.

  /// Its whole WHERE, if that is on no other table.
  std::shared_ptr<const sql::Expression> where{};

  int source = -1;        ///< The table's `id`. Those of the statement's own text come first.
  std::string related{};  ///< The table at the other end of a foreign key.
  const ForeignKey* foreign_key = nullptr;
  std::optional<std::size_t> cause{};     ///< The write whose trigger or foreign key it is for.
  const sql::Program* program = nullptr;  ///< The trigger or the routine that does it, if any.
  std::vector<Branching> branches{};      ///< What must hold there for it to be reached.

  const Index* index = nullptr;  ///< Of the expected path.
  Search search = Search::unknown;
  bool may_merge = false;  ///< Several indexes may be read at once.
  bool descending = false;
  bool limited = false;  ///< It stops when it has enough rows,
  sql::Value limit{};    ///< which is so many, if that is known.
  bool drives = false;   ///< All that comes after it in the plan is done for each row in turn.
  /// At READ COMMITTED an UPDATE that walks the table looks at the committed version of a locked
  /// row, and waits only if that matches.
  bool semi_consistent = false;
  sql::Waiting waiting = sql::Waiting::waits;
  std::vector<std::string> changed{};  ///< The columns that an update sets, in lower case,
  KeyRange assigned{};                 ///< and what it sets them to.

  [[nodiscard]] bool by_foreign_key() const { return role >= Role::parent_check; }
  /// Whether the statement's own text names the table for it.
  [[nodiscard]] bool is_in_text() const { return program == nullptr && !by_foreign_key(); }
  [[nodiscard]] bool locks() const { return mode || action != Action::read; }
};

enum class Purpose : std::uint8_t {
  intention,
  auto_increment,
  search,
  row,  ///< The clustered record behind a secondary entry.
  duplicate_check,
  undone_row,  ///< The place of a new row that was taken out again for a duplicate.
  old_entry,   ///< A secondary entry that is marked deleted.
  insertion,
  new_entry,
  split_gap,  ///< The lower half of a locked gap that a new entry divides.
};

/// Where a lock is, in relation to its keys. In a descending index the higher keys come first.
enum class Extent : std::uint8_t { inside, first, above, below };

enum class When : std::uint8_t {
  always,
  found,
  absent,
  short_of_limit,
  end_absent,  ///< No entry has the last key of the range.
  duplicate,
  no_duplicate,
  changed,
  in_own_gap,
  bulk_insert_runs,
  in_passing,  ///< It is given back at once, so it can be waited for, but blocks nobody.
};

struct LockRequest {
  std::size_t access = 0;
  Purpose purpose = Purpose::search;
  std::string index{};  ///< Empty for a table lock, and where the table is not defined.
  LockMode mode = LockMode::exclusive;
  LockKind kind = LockKind::record;
  KeyRanges keys = every_key;  ///< They may be on another index's columns, which led to these.
  Extent extent = Extent::inside;
  When when = When::always;
  Likelihood likelihood = Likelihood::expected;
  Search search = Search::unknown;
  std::string path{};      ///< The index that was searched to get here.
  bool reordered = false;  ///< Only if the tables are joined in another order.
  bool backwards = false;  ///< The search goes from the end of the index to its start.

  /// InnoDB does not list it until somebody runs into it.
  [[nodiscard]] bool implicit() const {
    return purpose == Purpose::old_entry || purpose == Purpose::new_entry;
  }
  [[nodiscard]] bool locks_gap() const {
    return kind == LockKind::gap || kind == LockKind::next_key;
  }
  [[nodiscard]] bool locks_record() const {
    return kind == LockKind::record || kind == LockKind::next_key;
  }
};

/// A COMMIT, a ROLLBACK or a START TRANSACTION inside a procedure. Each frees the locks so far.
struct Boundary {
  std::size_t access = 0;  ///< The first after it.
  bool begins = false;
};

struct Plan {
  sql::Bound statement{};
  std::vector<Access> accesses{};
  std::vector<LockRequest> requests{};  ///< In the order in which they are made, for each row.
  std::vector<const sql::Program*> programs{};  ///< The triggers and routines that it may run.
  std::vector<Boundary> boundaries{};
  std::string opaque{};            ///< Why it may take more locks than these. It quotes no value.
  bool past_a_limit = false;       ///< That is why.
  bool depends_on_values = false;  ///< Then it is no plan for its whole template.

  [[nodiscard]] const sql::Statement& tree() const { return statement.tree; }
  [[nodiscard]] bool complete() const { return opaque.empty(); }
  [[nodiscard]] const Access& access_of(const LockRequest& request) const {
    return accesses[request.access];
  }
  /// Whether it is known to lock some row.
  [[nodiscard]] bool locks() const { return std::ranges::any_of(accesses, &Access::locks); }
  [[nodiscard]] bool may_lock() const { return locks() || !complete(); }
};

/// Where a statement runs.
struct Session {
  /// Without one it is REPEATABLE READ, and what SERIALIZABLE would add is `remote`.
  std::optional<Isolation> isolation{};
  ServerVersion version{};
  std::string database{};

  [[nodiscard]] bool locks_gaps() const { return isolation != Isolation::read_committed; }
  bool operator==(const Session&) const = default;
};

Plan plan_locks(sql::Statement statement, const Catalog& catalog, const Session& session);

/// A transaction that has a record and wants its gap too gets that at once. MySQL 5 queues again.
inline bool adds_only_the_gap(const ServerVersion& version) {
  return version.mariadb || version.is_mysql_from(80018);
}

/// A request does not queue behind one that its own transaction keeps waiting.
inline bool passes_its_waiters(const ServerVersion& version) {
  return version.is_mysql_from(80029);
}

/// Older servers take DESC in an index's definition, and ignore it.
bool has_descending_indexes(const ServerVersion& version);

/// "PRIMARY", or whatever InnoDB calls the index that holds the rows.
std::string clustered_name(const Table& table);

}  // namespace unknot::locking
