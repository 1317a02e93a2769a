#pragma once

// Events to transactions, for everyone who reads a log of statements.
//
// In JDBC nothing marks a begin. So a transaction runs from a connection's first statement to its
// commit or rollback, or until the connection turns up with another thread or trace.

#include <functional>
#include <memory>

#include "model/activity.hpp"
#include "workload/cutter.hpp"

namespace unknot::workload {

/// Follows the connections of one program, and holds the transaction that is open on each.
class Gatherer {
 public:
  /// `on_close` is shown each transaction when it is over.
  explicit Gatherer(std::function<void(AppTransaction&)> on_close = {})
      : on_close_(std::move(on_close)) {}

  /// Looks ahead for what kind of log it is, and splits its scripts.
  void prepare(std::vector<Event>& events);

  /// Whether `event` is a statement to be added. p6spy repeats what MyBatis is sending.
  [[nodiscard]] bool is_statement(const Event& event) const;
  [[nodiscard]] bool logs_commits() const { return logs_commits_; }

  struct Placed {
    Cut cut = Cut::passes;
    std::shared_ptr<AppTransaction> transaction{};  ///< Null if the statement is part of none.
    bool is_first = false;
  };

  /// Takes the event's SQL, if it is work. A transaction that is `alone` is left to the caller to
  /// close.
  Placed add_statement(Event& event, const std::string& channel, Micros now);

  /// A commit, a rollback, a disconnection or a deadlock.
  void end(const Event& event, const std::string& channel, Micros now);

  /// Something other than the log says that it is over.
  void close(const std::string& channel);

  /// Those that were last added to longest ago. They count as left open.
  void close_oldest(std::size_t count);

  /// Lines were passed over, so nothing that was known goes on.
  void forget();

  [[nodiscard]] AppTransaction* open_on(const std::string& channel) const;
  [[nodiscard]] std::size_t open_count() const { return open_.size(); }

 private:
  struct Open {
    std::shared_ptr<AppTransaction> transaction{};
    std::size_t last_used = 0;
    std::size_t saved_at = 0;  ///< How many statements it had at its last savepoint.
  };

  struct Savepoint {
    std::string name{};
    std::size_t first = 0;  ///< The statement after it.
  };

  static void follow_savepoint(Open& open, Cut cut);
  void mark_savepoint(std::string_view command, const std::string& channel, Cut cut);
  std::shared_ptr<AppTransaction> begin(const Event& event, const std::string& channel);

  std::function<void(AppTransaction&)> on_close_;
  Cutter cutter_;
  std::unordered_map<std::string, Open> open_;
  std::unordered_map<std::string, std::vector<Savepoint>> savepoints_;  ///< The outermost first.
  std::uint32_t releases_ = 0;
  std::size_t statements_ = 0;
  bool has_p6spy_ = false;
  bool logs_commits_ = false;
};

/// Takes the event's SQL.
AppStatement statement_of(Event& event, Micros now);

/// Once no more can be added to it: finds its trace in its comments, and sorts out its batches.
void complete(AppTransaction& transaction);

/// Two that a line may or may not show.
template <typename Text>
bool agree(const Text& a, const Text& b) {
  return a.empty() || b.empty() || a == b;
}

}  // namespace unknot::workload
