#pragma once

#include <optional>
#include <string>
#include <vector>

#include "locking/origins.hpp"
#include "model/deadlock.hpp"

namespace unknot::story {

/// A party to the deadlock, with the report's view and the application's side by side.
struct Side {
  locking::PlannedStatement statement;  ///< The one that waits.
  int number = 0;
  std::string name{};                    ///< "T1"
  const Transaction* printed = nullptr;  ///< Null if it is hidden.
  const Link* link = nullptr;
  const Lock* awaited = nullptr;
  std::optional<locking::WantedLock> wanted{};
  const locking::LockRequest* request = nullptr;  ///< Of its statement, for that lock.
  std::string label{};  ///< Of what it waits for; empty if the report does not say.
  std::vector<locking::PlannedStatement> statements{};  ///< All that its link has.

  [[nodiscard]] const locking::Access* access() const {
    return request != nullptr ? &statement.plan->access_of(*request) : nullptr;
  }

  /// Whether a log has all that it sent up to its wait.
  [[nodiscard]] bool is_logged_whole() const;

  /// Whether it reads through the table, although its statement has an index to go by.
  [[nodiscard]] bool passes_over_an_index() const;
};

/// An edge of the cycle, and how its holder came by the lock.
struct Wait {
  const Edge& edge;
  const Side& waiter;
  const Side& holder;
  const Lock* blocker = nullptr;                         ///< If it is shown.
  const locking::PlannedStatement* took_lock = nullptr;  ///< If a log has it,
  locking::Cover cover{};                                ///< and then its request.
  locking::Origins origins{};
  std::vector<std::size_t> suspects{};  ///< Or the logged statements, any of which can have.
};

/// The sides of a deadlock, and names for what they wait for.
struct Sides {
  /// `waiting` is as for `tell_story`.
  Sides(const Deadlock& source, const locking::LockModel& model,
        std::span<const locking::PlannedStatement> waiting);
  Sides(const Sides&) = delete;
  Sides& operator=(const Sides&) = delete;

  [[nodiscard]] const Side* side(int number) const;
  /// The label of what the statement at `position` of `side` waits for, or keeps another from.
  [[nodiscard]] std::string label_at(const Side& side, std::size_t position) const;
  /// The label of the awaited row that `statement` names, if any.
  [[nodiscard]] std::string label_for(const locking::PlannedStatement& statement) const;
  [[nodiscard]] std::vector<std::string> labels() const;

  const Deadlock& deadlock;
  const sql::Catalog& catalog;
  std::vector<Side> all;
  std::vector<Wait> waits;
  std::vector<Target> targets;
  std::vector<std::string> tables;  ///< Those that are awaited, each once.

 private:
  void name_targets();
};

/// Whether the report shows the sign of one.
bool is_index_merge(const Side& side);

bool all_have_messages(const Sides& sides);

/// Whether each waits at a key that it is inserting.
bool all_meet_duplicates(const Sides& sides);

/// Whether the lock in the way is that of a row which its holder has inserted.
bool holds_a_new_row(const Wait& wait);

}  // namespace unknot::story
