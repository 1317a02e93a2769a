#pragma once

// What an application or a server logged of its statements, line by line, before any of it is tied
// together.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/call_site.hpp"
#include "model/evidence.hpp"
#include "model/shared_text.hpp"
#include "model/time.hpp"

namespace unknot {

/// A "Deadlock found" exception.
struct VictimError {
  std::string mapper{};
  std::string sql{};
  bool sql_from_orm = false;                     ///< An ORM's own message quoted it.
  std::string frame{};                           ///< The first that is the application's own.
  std::vector<CodeLine> stack{};                 ///< That one, and some near it.
  std::optional<std::uint64_t> server_thread{};  ///< MariaDB's driver prints it.
  bool at_commit = false;
  Source source{};
};

struct Message {
  std::string broker{};  ///< "rocketmq", "kafka", "rabbitmq".
  std::string id{};      ///< The same on every delivery. Empty if none was logged.
  std::string topic{};
  std::optional<int> attempt{};  ///< From 1.
  std::string contents{};        ///< Its keys, and its body if that was logged as text.
  std::string body_bytes{};      ///< "123, 34, ...", as Java prints them.

  /// The words in those two that a statement might have as values. Few messages are ever asked.
  [[nodiscard]] std::vector<std::string> values() const;
};

/// Who wrote a statement down, which says what else its log shows and leaves out.
enum class Logger : std::uint8_t {
  none,
  p6spy,
  mybatis,
  orm,
  slow_log,  // The server's own, from here on.
  general_log,
  history,     ///< Of performance_schema.
  binlog,      ///< It has only committed writes,
  row_images,  ///< and of some only the rows, from which the statement is made up.
};

/// These see no BEGIN, since JDBC has none.
constexpr bool is_jdbc(Logger logger) {
  return logger == Logger::p6spy || logger == Logger::mybatis;
}

constexpr bool is_server(Logger logger) {
  return logger >= Logger::slow_log;
}

constexpr bool is_binlog(Logger logger) {
  return logger >= Logger::binlog;
}

/// What the application is written in. `java` stands for Spring, with whatever is under it.
enum class Framework : std::uint8_t {
  unknown,
  java,
  rails,
  django,
  sequelize,
  sqlalchemy,
  laravel,
  gorm
};

enum class EventKind : std::uint8_t {
  statement,
  batch,     ///< An addBatch or an executeBatch: p6spy prints them alike.
  sending,   ///< A statement that is logged before it runs, as MyBatis does.
  returned,  ///< The end of the thread's `sending`.
  commit,
  rollback,
  end,         ///< A commit or a rollback; the line does not say.
  disconnect,  ///< Or a reset of the connection. What is open is rolled back.
  received,
  consumed,
  failed,  ///< The consumer gave the message back.
  deadlock,
  timeout,    ///< Error 1205. Its `sql` is what the error quotes.
  thread_id,  ///< It says which `server_thread` a history's `connection` is.
  gap,        ///< Lines were passed over here, so nothing that was open goes on.
};

struct Event {
  EventKind kind = EventKind::statement;
  Logger logger = Logger::none;
  Framework framework = Framework::unknown;
  bool met_duplicate = false;    ///< Its statement failed with error 1062.
  std::optional<Micros> time{};  ///< When it ended, on its log's clock.
  Micros elapsed{};
  Micros lock_time{};               ///< Of that, what a slow log says was spent waiting.
  std::uint64_t server_thread = 0;  ///< The id that a report prints; 0 if it is not known.
  SharedText thread{};
  SharedText trace{};
  std::string connection{};
  std::string sql{};                         ///< With its values, in the server's spelling.
  std::shared_ptr<const Message> message{};  ///< These are large, and most events have none.
  std::shared_ptr<const VictimError> error{};
  std::shared_ptr<const CallSite> site{};
  Source source{};

  /// What ties a transaction's statements together: the connection, or else the thread or trace.
  [[nodiscard]] std::string channel() const;
};

/// A stretch of one process's log in which time moves forward.
struct AppLog {
  std::string_view file{};
  std::string stream{};  ///< The container or host, where a shipper names one.
  std::vector<Event> events{};
  bool utc = false;              ///< Times are UTC; otherwise they are on the wall clock.
  std::optional<Micros> zone{};  ///< The wall clock's zone, where the log shows it.
  bool dated = true;             ///< False if lines carry only a time of day, or a server's timer.
  bool from_server = false;
  Micros resolution{};  ///< Of its coarsest time.
  /// With `file` and `stream`, the same in each part that a reader gives out.
  std::size_t serial = 0;

  /// Its times do not say which deadlocks it may have, so it is kept whole and shown to each.
  [[nodiscard]] bool is_timeless() const { return from_server && !dated; }
};

}  // namespace unknot
