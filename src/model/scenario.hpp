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

/// How a step stands to the application's own text. A file does not keep this.
struct Wording {
  Evidence evidence = Evidence::logged;
  std::string text{};                       ///< The application's, where another is run.
  std::vector<std::string> reads_before{};  ///< Those that came just before it, and are not run.
  bool is_only_a_test = false;  ///< The code has no such statement, so it is never shown.
  bool is_left_out = false;     ///< The deadlock is reproduced only without it.
  bool repeats = false;         ///< Further turns of its loop are not run.
};

/// SQL sees the message's id as @message_id and the delivery's, which is new each time, as
/// @delivery_id. Redis keys have {message} and {delivery}.
struct Step {
  StepKind kind = StepKind::sql;
  std::string text{};
  long long amount = 0;
  bool tolerant = false;  ///< If its SQL fails as a duplicate, the transaction goes on.
  bool needs_a_row =
      false;  ///< Under load, the code gives up if it finds none. A file does not keep this.

  Wording wording{};

  [[nodiscard]] const std::string& as_written() const {
    return wording.text.empty() ? text : wording.text;
  }
  /// What a server is given. One that is left out still takes its turn in a schedule.
  [[nodiscard]] const std::string& as_run() const;
  [[nodiscard]] bool is_assumed() const { return wording.evidence == Evidence::assumed; }
  bool operator==(const Step& other) const {
    return kind == other.kind && text == other.text && amount == other.amount &&
           tolerant == other.tolerant && wording.is_left_out == other.wording.is_left_out;
  }
};

/// One transaction: its steps, its commit, and whatever is done right after.
using TransactionSteps = std::vector<Step>;

/// A consumer with one message.
struct Actor {
  std::string name{};
  std::string message_id{};
  std::vector<TransactionSteps> transactions{};
  std::string lane{};                    ///< Actors of one lane run one after another, in order.
  std::optional<Isolation> isolation{};  ///< If it has its own. A file does not keep this.

  /// The statement by which it is taken to have got its lock; null if none is assumed.
  [[nodiscard]] const Step* guess() const {
    return transactions.at(0).at(0).is_assumed() ? transactions[0].data() : nullptr;
  }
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
  ServerVersion version{};  ///< Of the server on which it happened.
  /// The tables in which the transactions wait, if the evidence names them.
  std::vector<std::string> awaited{};
  /// The columns whose new value is taken to be the old one plus 1.
  std::vector<std::string> modelled{};
  std::vector<std::string> made_up{};     ///< The tables that no schema has.
  std::vector<std::string> stand_ins{};   ///< For parents of which only a column tells.
  std::vector<std::string> unfinished{};  ///< The actors whose log stops at their error.
  bool may_be_read_committed = false;     ///< Nothing speaks against that level.
  bool has_bystanders = false;            ///< Among its actors.
  bool has_a_schema = false;              ///< So a table that it lacks is taken not to exist.
  bool partial = false;                   ///< A transaction may have more statements.
  bool too_short_for_a_loop = false;      ///< No log shows more, and no side had changed two rows.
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

/// With the steps that it leaves out; nothing if there are none.
std::optional<Scenario> with_every_step(Scenario scenario);

/// The `indexes` of a scenario that would reproduce `report`.
std::vector<std::string> awaited_indexes(const Report& report);

}  // namespace unknot
