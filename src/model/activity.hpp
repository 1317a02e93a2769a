#pragma once

// What an application did, put together from its events.

#include <optional>
#include <string>
#include <vector>

#include "model/app_log.hpp"
#include "model/server.hpp"
#include "model/shared_text.hpp"

namespace unknot {

/// How much of a statement the inputs show.
enum class Evidence : std::uint8_t {
  logged,
  continued,  ///< Only another run of its code got that far.
  cut_short,  ///< Or damaged.
  assumed,
};

struct AppStatement {
  std::string sql{};
  Micros start{};
  Micros end{};
  bool end_exact = true;  ///< Otherwise it ended at some time before `end`.
  bool returned = true;   ///< Otherwise the log shows nothing after it, and `end` is its start.
  int batch = 0;          ///< The entries of one JDBC batch share a number, and their times.
  Source source{};
  Micros lock_time{};
  bool timed_out = false;
  bool met_duplicate = false;    ///< It failed with error 1062, or was undone as if it had.
  bool has_a_savepoint = false;  ///< Of its own, so that it can fail and the rest go on.
  bool ansi_quotes = false;      ///< Its session takes "x" for a name.
  std::uint32_t savepoint = 0;   ///< Numbers the outermost one around it that was released.
  SharedText database{};         ///< Its session's, if the log shows that.

  /// The memory that it takes, roughly.
  [[nodiscard]] std::size_t bytes() const { return sizeof *this + sql.size(); }
};

enum class Ending { unknown, commit, rollback };

struct AppTransaction {
  std::size_t instance = 0;
  Logger logger = Logger::none;
  Framework framework = Framework::unknown;
  std::uint64_t server_thread = 0;
  std::string connection{};
  SharedText thread{};
  SharedText trace{};
  std::string message_id{};  ///< Where no list of deliveries is kept.
  std::vector<AppStatement> statements{};
  /// That they are one transaction: logged if its end is, inferred from a trace or a message in a
  /// log that has no commits, and otherwise unknown, as for autocommit.
  Basis bounds = Basis::unknown;
  /// The transaction before it, if the rollback between them may have been only to a savepoint.
  std::optional<std::size_t> resumes{};
  bool start_certain = false;  ///< Otherwise earlier autocommit statements may be among them.
  bool only_error = false;     ///< Known only by its waiting statement, as an exception quotes it.
  std::optional<Isolation> isolation{};  ///< If the log has set one.
  Ending ending = Ending::unknown;
  bool has_savepoints = false;
  bool left_open = false;  ///< Nothing has followed it on its connection when the log ends.
  Micros end_time{};
  Source end_source{};
  std::optional<VictimError> error{};  ///< Raised by its last statement.
  std::string quoted{};  ///< The SQL in the first line of that error, but for an ORM's.
  std::optional<std::size_t> delivery{};
};

enum class Outcome { unknown, succeeded, deadlocked, rolled_back, failed };

std::string_view name_of(Outcome outcome);

struct Delivery {
  std::shared_ptr<const Message> message{};  ///< Never null.
  std::size_t instance = 0;
  std::optional<Micros> time{};
  SharedText thread{};
  SharedText trace{};
  Source source{};
  Outcome outcome = Outcome::unknown;
  Source outcome_source{};
};

}  // namespace unknot
