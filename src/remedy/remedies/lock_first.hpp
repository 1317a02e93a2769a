#pragma once

// Locks that a transaction is to take before any other, and where in its code they can go.

#include "remedy/edits.hpp"

namespace unknot::remedy {

/// The values that `filter` gives all of `columns`; none if it leaves any open.
std::vector<sql::Row> keys_in(const locking::KeyRanges& filter,
                              const std::vector<std::string>& columns);

inline bool has_lockable_rows(const Table* table) {
  return table != nullptr && table->innodb && table->clustered_index() != nullptr;
}

/// Rows of one table, which are locked by primary key.
struct WantedLock {
  struct Lookup {
    sql::Statement select;  ///< It gives more keys.
    std::optional<std::size_t> made_from{};

    bool operator==(const Lookup& other) const { return to_sql(select) == to_sql(other.select); }
  };

  const Table* table = nullptr;
  std::vector<sql::Row> keys{};
  std::vector<Lookup> lookups{};
  std::optional<sql::Statement> fixed{};   ///< In place of both: a lock that needs no value.
  std::optional<std::size_t> made_from{};  ///< A step that no log shows, if one gave a key.
  /// A position that was read before the lock would be out of date by the time that it is used.
  bool precedes_reads = false;
  locking::KeyRanges ranges{};  ///< Of more primary keys.
  sql::ReadLock mode = sql::ReadLock::exclusive;

  [[nodiscard]] bool empty() const {
    return keys.empty() && lookups.empty() && ranges.empty() && !fixed;
  }
};

/// `SELECT key FROM table WHERE condition`
sql::Statement select_keys(const Table& table, std::optional<sql::Expression> condition);

/// Keeps the `target` of a statement to the keys in `list`. Its own condition stays. A poll that
/// finds them taken starts again.
Edits confined_to_keys(Place at, const PlannedStep& step, const locking::Access& target,
                       const std::string& list, bool is_a_poll);

inline constexpr std::string_view on_a_taken_poll =
    "if a poll finds that other workers took the rows which it read, it has to poll again at once";

/// Takes `locks`, in their order, as soon as their keys are known. Those with which the example
/// begins already are left out. Throws DoesNotFit if a key cannot be known in time.
Edits lock_first(const Subject& subject, std::size_t example, std::vector<WantedLock> locks);

/// Takes one lock just before `at`, or else throws DoesNotFit.
Edits lock_at(const Subject& subject, Place at, WantedLock lock);

/// Whether `step` takes all of that lock, by primary key.
bool takes_it_already(const PlannedStep& step, const WantedLock& wanted);

}  // namespace unknot::remedy
