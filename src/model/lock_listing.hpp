#pragma once

// Everything that `locks` reports.

#include <optional>
#include <string>
#include <vector>

#include "model/lock.hpp"
#include "model/server.hpp"

namespace unknot {

/// A lock that the model expects.
struct ListedLock {
  std::string table{};
  std::string index{};  ///< Empty for a table lock, and where the table is not defined.
  LockMode mode = LockMode::exclusive;
  LockKind kind = LockKind::record;
  std::string rows{};
  std::string when{};  ///< Empty for always.
  std::string reason{};
  bool implicit = false;

  bool operator==(const ListedLock&) const = default;
};

/// The locks of one mode and kind that a server listed on one index.
struct TakenLock {
  static constexpr std::string_view end_of_page = "the end of the page";

  std::string table{};
  std::string index{};
  LockMode mode = LockMode::exclusive;
  LockKind kind = LockKind::record;
  std::vector<std::string> keys{};
  bool predicted = false;
};

/// What a server did with a statement.
struct ServerRun {
  std::vector<TakenLock> locks{};  ///< Those that the statements before it had not taken.
  std::string error{};
};

struct StatementLocks {
  std::string statement{};
  Isolation isolation = Isolation::repeatable_read;
  std::string to_run{};  ///< What --confirm sends, if anything. It has no views.
  bool ends_transaction = false;
  std::optional<std::vector<ListedLock>> locks{};  ///< Absent if its text does not say.
  std::string note{};                              ///< Why there are none, or not all.
  std::optional<ServerRun> run{};                  ///< From --confirm.
};

struct LockListing {
  Isolation isolation = Isolation::repeatable_read;
  ServerVersion version{};
  ServerFacts stated{};  ///< Which of those two the user gave.
  std::string server{};  ///< On which the statements were run.
  std::vector<std::string> assumptions{};
  std::vector<StatementLocks> statements{};
  std::vector<Warning> warnings{};
};

}  // namespace unknot
