#pragma once

#include <functional>
#include <map>
#include <unordered_map>

#include "analysis/cutter.hpp"
#include "model/activity.hpp"
#include "model/app_log.hpp"

namespace unknot::analysis::lint {

/// Statements that one piece of code sent, one after another.
struct LoggedTransaction {
  SharedText thread{};
  SharedText trace{};
  std::string message_id{};
  std::vector<AppStatement> statements{};
  /// That they are one transaction: logged if its end is, inferred from a trace or a message in a
  /// log that has no commits, and otherwise unknown, as for autocommit.
  Basis bounds = Basis::unknown;
  std::optional<Isolation> isolation{};  ///< If the log has set one.
};

/// Gathers a stream of events into transactions, and holds only those that are still open.
class Collector {
 public:
  static constexpr std::size_t max_statements = 1000;
  static constexpr std::size_t max_open = 20'000;
  static constexpr std::size_t max_open_bytes = std::size_t{32} * 1024 * 1024;

  explicit Collector(std::function<void(LoggedTransaction)> sink) : sink_(std::move(sink)) {}

  /// The next part of a log.
  void add(AppLog log);

  /// Ends all that is open, at the end of a file.
  void flush();

  /// How many transactions a limit cut in two.
  [[nodiscard]] std::size_t cut_short() const { return cut_short_; }

  /// Whether any log so far has shown where a transaction ends.
  [[nodiscard]] bool saw_an_end() const { return saw_an_end_; }

 private:
  struct Open {
    LoggedTransaction transaction{};
    std::size_t last_used = 0;
  };

  struct Thread {
    std::string message_id{};
    bool has_message = false;
    std::string channel{};  ///< Of its last statement.
  };

  /// What is known of one program's output.
  struct Stream {
    bool has_p6spy = false;
    bool logs_commits = false;
    Cutter cutter{};
    std::unordered_map<std::string, Open> open{};
    std::unordered_map<SharedText, Thread> threads{};
  };

  void add(Stream& stream, Event& event);
  void add_statement(Stream& stream, Event& event);
  LoggedTransaction begin(Stream& stream, const Event& event, const std::string& channel);
  void change_message(Stream& stream, const Event& event);
  void close(Stream& stream, const std::string& channel, bool ended);
  void close_the_idle();

  std::function<void(LoggedTransaction)> sink_;
  std::map<std::string, Stream> streams_;
  std::size_t statements_ = 0;
  std::size_t open_ = 0;
  std::size_t open_bytes_ = 0;
  std::size_t cut_short_ = 0;
  bool saw_an_end_ = false;
};

}  // namespace unknot::analysis::lint
