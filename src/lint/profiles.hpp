#pragma once

// What the rules need to know of a statement's plan, worked out once and read off for any values.

#include <unordered_map>

#include "locking/model.hpp"

namespace unknot::lint {

enum class Use { read, shared, exclusive, insert };

/// One column of one row's key, with the template's value.
struct KeyColumn {
  std::string name{};
  std::uint64_t hash = 0;
  const Column* definition = nullptr;
  sql::Value value{};

  [[nodiscard]] const std::string& spelling() const {
    return definition != nullptr ? definition->name : name;
  }
};

/// A lock on a stretch of an index, or on an entry that is written there.
struct IndexLock {
  enum class Kind : std::uint8_t {
    gaps,       ///< Held by a search.
    insertion,  ///< Waits for those.
    search,     ///< Of a range, or of any secondary index.
    old_entry,
    new_entry,
  };

  Kind kind = Kind::search;
  std::string index{};
  std::uint64_t index_id = 0;  ///< With its table.
  bool many_rows = false;
  bool goes_on_to_row = false;
  bool passes_new_rows = false;  ///< By a semi-consistent read.
  bool polls = false;            ///< It takes the first few entries, as every worker does.

  bool operator==(const IndexLock&) const = default;
};

/// What a SELECT takes from a table.
struct Selection {
  std::vector<std::string> columns{};
  bool all = false;
  bool only_asks = false;   ///< COUNT(*), SELECT 1, EXISTS or LIMIT 1.
  bool summarises = false;  ///< It sums, groups or sorts what it finds.
};

/// What a statement does to some rows of one table.
struct TableUse {
  locking::Access access{};
  std::string table{};         ///< As the schema spells it, or else in lower case.
  std::string database{};      ///< If the statement names one.
  std::uint64_t table_id = 0;  ///< Of its family,
  std::uint64_t shard_id = 0;  ///< and of the very table.
  std::uint64_t id = 0;
  Use use = Use::read;
  std::size_t boundaries_before = 0;  ///< Of those of its plan.
  /// For an insert, all their columns. One empty row, if none is named.
  std::vector<std::vector<KeyColumn>> rows{};
  /// The columns that pick its rows, sorted. They owe nothing to the schema.
  std::vector<std::string> key{};
  std::string fingerprint_key{};
  std::vector<std::string> where_columns{};
  Selection selection{};
  std::vector<IndexLock> index_locks{};
  bool locks_gaps = false;
  bool spelled_out = false;  ///< It is the statement's first table, or a parent of that.
  bool may_be_new =
      false;  ///< INSERT IGNORE, or an upsert that does not count: fixtures send those.

  /// Then it meets its rows in the order of an index, not in that of the text.
  [[nodiscard]] bool is_search() const {
    return use != Use::insert && access.role != locking::Role::duplicate &&
           access.role != locking::Role::parent_check;
  }
};

struct Profile {
  std::shared_ptr<const sql::Template> statement{};
  std::shared_ptr<const locking::Plan> plan{};
  std::vector<TableUse> targets{};

  [[nodiscard]] const sql::Statement& tree() const { return plan->tree(); }
};

/// The table that the names of GET_LOCK are taken to be rows of.
constexpr std::string_view advisory_locks = "get_lock()";

class Profiles {
 public:
  /// More rows of one statement are not followed.
  static constexpr std::size_t max_rows = 20'000;

  explicit Profiles(const locking::LockModel& model) : model_(model) {}

  [[nodiscard]] const locking::LockModel& model() const { return model_; }

  /// With a `database`, which is the session's, the tables of each database are told apart, even
  /// if the schema has one definition for them all.
  const Profile& of(const locking::PlannedStatement& statement,
                    const std::optional<std::string>& database = {});

  /// Forgets all profiles if they have grown too large, so no reference to one may be held.
  void prune();

 private:
  const locking::LockModel& model_;
  std::unordered_map<std::uint64_t, Profile> known_;
  std::size_t bytes_ = 0;
};

}  // namespace unknot::lint
