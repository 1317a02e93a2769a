#pragma once

// A report, with all that was worked out about it.

#include <optional>
#include <string>
#include <vector>

#include "model/activity.hpp"
#include "model/report.hpp"

namespace unknot {

enum class Pattern {
  opposite_order,
  gap_insert,
  duplicate_key,
  lock_upgrade,
  index_order,
  queued_waiter,
  auto_inc,
  search_too_deep,
  unknown,
};

std::string_view name_of(Pattern pattern);

struct Edge {
  int from = 0;
  int to = 0;
  Basis basis = Basis::inferred;
  bool queued = false;  ///< It waits behind a request of the other's, not a lock that is held.
};

/// What became of a victim's work.
struct Retry {
  bool succeeded = false;  ///< False means "not seen to".
  Claim claim{};           ///< Without its owner: "retry succeeded".

  [[nodiscard]] Claim claim_about(const std::string& whose) const {
    return {claim.basis, whose + " " + claim.text, claim.sources};
  }
};

/// A transaction as the logs of statements show it. Its times are on the report's clock.
struct Link {
  AppTransaction transaction{};
  bool timed = false;
  std::size_t blocked = 0;                 ///< The statement that was waiting.
  bool count_known = false;                ///< Whether `blocked` is its true position.
  std::optional<std::size_t> took_lock{};  ///< The statement that took the lock that blocks.
  std::optional<Message> message{};
  std::vector<Delivery> deliveries{};  ///< Every one of that message, in order.
  std::optional<Retry> retry{};
  std::vector<Claim> reasons{};
};

/// One of several application transactions that the evidence cannot tell apart.
struct Contender {
  std::string trace{};
  std::string message_id{};
  Source source{};
};

struct PartyCode {
  CallSite waits{};
  CallSite took_lock{};  ///< Of the statement that took the lock which blocks.
};

struct Party {
  int number = 0;
  bool hidden = false;  ///< InnoDB did not print it.
  std::optional<Link> link{};
  std::vector<Contender> contenders{};
  /// One of those, if they all ran the same code. A fix does not depend on which it was.
  std::shared_ptr<const Link> run_alike{};
  std::shared_ptr<const PartyCode> code{};  ///< Null if there is nothing to say of it.
};

/// A row, a gap or a table that a transaction waits for.
struct Target {
  std::string label{};  ///< "A"
  std::string description{};
  std::vector<int> waiters{};
};

struct TimelineEntry {
  std::optional<Micros> time{};
  int transaction = 0;
  std::string action{};  ///< "UPDATE A"
  std::string result{};  ///< "ok", "waits", "deadlock"
  std::string sql{};
  bool essential = false;
  Source source{};
  Micros duration{};  ///< Which includes any wait for a lock.
};

/// Something behind the cycle that the report does not say outright.
struct Cause {
  std::string id{};
  Claim claim{};
};

/// The deadlock in words.
struct Story {
  std::string headline{};
  std::vector<Target> targets{};
  std::vector<TimelineEntry> timeline{};
  Claim root_cause{};
  std::vector<std::string> shared_keys{};  ///< Locked by more than one party.
  std::vector<Cause> causes{};
  std::vector<Claim> claims{};
  std::vector<std::string> to_capture{};
};

struct Deadlock {
  Report report{};
  std::vector<Edge> edges{};
  std::vector<Party> parties{};  ///< One for each printed transaction, then the hidden ones.
  /// One of each kind in the log that locks its tables. Many deadlocks share them; it may be null.
  std::shared_ptr<const std::vector<AppTransaction>> bystanders{};
  Pattern pattern = Pattern::unknown;
  std::string doubt{};  ///< What leaves the pattern open, and what would settle it.
  std::string fingerprint{};
  Story story{};
  std::optional<bool> in_baseline{};  ///< Absent if there is no baseline.

  [[nodiscard]] const Link* link(int number) const;
  /// The party whose application got the error, where exactly one did.
  [[nodiscard]] std::optional<int> failed_party() const;

  /// That party, or else the one that InnoDB names.
  [[nodiscard]] std::optional<int> victim() const;

  /// The statement that waits; empty if nothing shows it.
  [[nodiscard]] std::string statement_of(const Party& party) const;

  /// "A", for what a party waits for; "?" if that is not known.
  [[nodiscard]] std::string label_awaited_by(int number) const;
};

}  // namespace unknot
