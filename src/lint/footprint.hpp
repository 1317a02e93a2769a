#pragma once

#include <span>

#include "lint/profiles.hpp"
#include "model/activity.hpp"
#include "model/lint.hpp"

namespace unknot::lint {

inline LockType lock_for(Use use) {
  return {use == Use::shared ? LockMode::shared : LockMode::exclusive};
}

struct Cell {
  const KeyColumn* column = nullptr;
  sql::Value value{};
  std::uint64_t hash = 0;  ///< Of the column and the value, as its collation sees that.
};

/// One statement's access to one row, or to rows of a table that it does not name.
struct RowAccess {
  const Profile* profile = nullptr;
  const TableUse* target = nullptr;
  std::size_t statement = 0;
  const sql::Prepared* values = nullptr;
  std::span<const Cell> key{};
  std::uint64_t row = 0;       ///< A hash of the table and the key; 0 if there is no key.
  std::uint64_t key_kind = 0;  ///< The same without the values.
  bool fresh = false;          ///< The transaction inserted the row, so nobody else can want it.
  bool lacks_values = false;   ///< The log has a `?` in its key.
  bool held = false;           ///< It has the lock already.

  bool claims = false;              ///< It inserts a key that the code has just found to be free.
  std::size_t first_of_target = 0;  ///< The position of its statement's first row in that table.

  [[nodiscard]] Use use() const { return claims ? Use::exclusive : target->use; }
  [[nodiscard]] std::uint64_t table() const { return target->table_id; }
  [[nodiscard]] LockType lock() const { return lock_for(use()); }
  /// Whether it is that statement's own doing, and no trigger's or foreign key's.
  [[nodiscard]] bool is(sql::Verb verb) const {
    return profile->tree().verb == verb && target->access.is_in_text();
  }

  /// Whether it takes a row that another transaction may want.
  [[nodiscard]] bool contends() const {
    return (use() == Use::shared || use() == Use::exclusive) && !fresh && !held &&
           target->table != advisory_locks;
  }
  /// SKIP LOCKED and NOWAIT never do.
  [[nodiscard]] bool waits() const {
    return contends() && target->access.waiting == sql::Waiting::waits;
  }
};

/// Whether one's key is the other's, or part of it.
bool same_row(const RowAccess& a, const RowAccess& b);

/// Whether nothing says otherwise, as when they name it by different keys.
bool may_be_same_row(const RowAccess& a, const RowAccess& b);

/// Whether `later` is in the ELSE of a branch that `earlier` is in.
bool rules_out(const RowAccess& earlier, const RowAccess& later);

/// Whether `insert` adds a row that `search` would find.
bool inserts_what_is_sought(const RowAccess& insert, const RowAccess& search);

/// The rows that a transaction comes to, in order. It points into the transaction, and is used
/// again for the next.
class Footprint {
 public:
  /// More rows of one transaction are not followed.
  static constexpr std::size_t max_accesses = 50'000;

  /// A procedure that commits divides it into parts, of which this takes one.
  void read(const AppTransaction& transaction, Profiles& profiles, std::size_t part = 0);

  [[nodiscard]] std::size_t parts() const { return parts_; }
  [[nodiscard]] Basis bounds() const { return bounds_; }
  [[nodiscard]] std::span<const locking::PlannedStatement> statements() const {
    return statements_;
  }
  [[nodiscard]] const AppTransaction& transaction() const { return *transaction_; }
  [[nodiscard]] std::span<const RowAccess> accesses() const { return accesses_; }
  /// Those before `access`, but for the other rows that its statement names with it.
  [[nodiscard]] std::span<const RowAccess> before(const RowAccess& access) const {
    return accesses().first(access.first_of_target);
  }
  /// For each get-or-create, the lock on its new key, which another that wants the key waits for.
  [[nodiscard]] std::span<const RowAccess> claims() const { return claims_; }
  /// The plain read whose view of the rows all later ones get; null if each gets its own.
  [[nodiscard]] const RowAccess* snapshot() const { return snapshot_; }
  [[nodiscard]] Isolation isolation() const { return isolation_; }
  [[nodiscard]] bool overflowed() const { return overflowed_; }

  /// Its code path, as far as locks go: the `lock_path` of its kind.
  void set_path(std::uint64_t path) { path_ = path; }
  [[nodiscard]] std::uint64_t path() const { return path_; }

  /// The first exclusive locks on single rows, each of another table: those that may keep others
  /// out of all that follows.
  [[nodiscard]] std::span<const RowAccess* const> guards() const { return guards_; }

  [[nodiscard]] Witness witness(
      std::span<const std::pair<std::string_view, const RowAccess*>> steps) const;

  /// Empty if neither the statement nor its session names one.
  [[nodiscard]] std::string_view database_of(const TableUse& target, std::size_t statement) const;

 private:
  void plan_statements(Profiles& profiles);
  [[nodiscard]] bool has_one_table_in_two_databases() const;
  void add_accesses(const TableUse& target, std::size_t statement);
  void relate_accesses();
  void relate_to_earlier(RowAccess& access);
  void add_claim(const RowAccess& insert);

  const AppTransaction* transaction_ = nullptr;
  std::vector<locking::PlannedStatement> statements_;
  std::vector<const Profile*> profiles_;
  std::vector<Cell> cells_;
  std::vector<RowAccess> accesses_;
  std::vector<RowAccess> claims_;
  std::vector<const RowAccess*> guards_;
  const RowAccess* snapshot_ = nullptr;
  Isolation isolation_ = Isolation::repeatable_read;
  std::uint64_t path_ = 0;
  std::size_t parts_ = 1;
  Basis bounds_ = Basis::unknown;
  bool overflowed_ = false;
  bool crosses_tenants_ = false;
};

/// Orders the values of two keys: numbers by size, also inside text, and letters without regard to
/// case.
std::weak_ordering compare_naturally(std::string_view a, std::string_view b);

}  // namespace unknot::lint
