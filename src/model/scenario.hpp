#pragma once

// A workload as data: what `verify` runs, and what a remedy transforms.

#include <string>
#include <vector>

#include "model/deadlock.hpp"
#include "model/remark.hpp"
#include "model/schema.hpp"
#include "model/server.hpp"

namespace unknot {

enum class StepKind {
  sql,      ///< A key's or a check's error rolls the transaction back, and the message goes on.
  collect,  ///< A SELECT ... INTO one variable, which then stands for all the rows in an IN list.
  require,  ///< An SQL condition. If it is false the transaction is rolled back, by design.
  retry_unless,  ///< The same, but the transaction starts again.
  commit,
  rollback,
  skip_if_set,  ///< A Redis key. If it is set, the rest of the transaction is skipped.
  set,          ///< Sets a Redis key.
  lock,         ///< Takes a Redis lock, and keeps it until the message is done.
  take,         ///< Takes `amount` from a Redis counter, or else acts like a failed `require`.
};

std::string_view name_of(StepKind kind);

/// What a step of the kind `take` has Redis run.
inline constexpr std::string_view take_script =
    "if tonumber(redis.call('GET', KEYS[1]) or 0) < tonumber(ARGV[1]) then return 0 end "
    "redis.call('DECRBY', KEYS[1], ARGV[1]) return 1";

/// SQL sees the message's id as @message_id and the delivery's, which is new each time, as
/// @delivery_id. Redis keys have {message} and {delivery}.
struct Step {
  StepKind kind = StepKind::sql;
  std::string text{};
  long long amount = 0;
  bool tolerant = false;  ///< If its SQL fails as a duplicate, the transaction goes on.

  bool operator==(const Step&) const = default;
};

/// One transaction: its steps, its commit, and whatever is done right after.
using TransactionSteps = std::vector<Step>;

/// A consumer with one message.
struct Actor {
  std::string name{};
  std::string message_id{};
  std::vector<TransactionSteps> transactions{};
  std::string lane{};  ///< Actors of one lane run one after another, in order.

  bool operator==(const Actor&) const = default;
};

/// What running the scenario as it stands should show.
enum class Expectation { deadlock, race, safe };

struct RedisCounter {
  std::string key{};
  std::string query{};  ///< Gives its first value.
};

/// How much of a scenario the evidence shows. A file does not keep this.
struct Provenance {
  ServerVersion version{};             ///< Of the server on which it happened.
  std::vector<std::string> guessed{};  ///< The actors whose first statement no log shows.
  std::vector<std::string>
      modelled{};  ///< The columns whose new value is taken to be the old one plus 1.
  std::vector<std::string> made_up{};  ///< The tables that no schema has.
  bool partial = false;                ///< A transaction may have more statements.
  bool too_short_for_a_loop = false;   ///< No log shows more, and no side had changed two rows.
};

struct Scenario {
  std::string title{};
  std::string fingerprint{};
  Expectation expectation = Expectation::deadlock;
  Pattern pattern = Pattern::unknown;  ///< Of the deadlock, if that is what is expected.
  std::vector<std::string> indexes{};  ///< The "table.index" of each lock awaited in it, sorted.
  Isolation isolation = Isolation::repeatable_read;
  std::optional<ServerVersion> server{};  ///< If it has to run on that kind.
  std::vector<Table> tables{};
  std::vector<Trigger> triggers{};
  std::vector<Routine> routines{};
  std::vector<std::string> rows{};  ///< INSERT statements.
  std::optional<Micros> now{};      ///< What NOW() gives, where that decides which rows match.
  std::vector<RedisCounter> counters{};
  std::vector<Actor> actors{};
  bool ordered = false;                 ///< The messages must take effect in the order listed.
  bool split = false;                   ///< A message's keys are committed one by one.
  std::vector<std::size_t> schedule{};  ///< The actor that takes each step, to show the fault.
  /// Statements of a third session, each of which locks a row so that others stop halfway there.
  std::vector<std::string> gates{};
  std::optional<std::size_t> gate_opens{};  ///< The first one does, after so much of `schedule`.
  Remarks assumptions{};
  Provenance provenance{};
};

/// The `indexes` of a scenario that would reproduce `report`.
std::vector<std::string> awaited_indexes(const Report& report);

}  // namespace unknot
