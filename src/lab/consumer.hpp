#pragma once

#include <memory>
#include <string>
#include <vector>

#include "lab/sandbox.hpp"

namespace unknot::lab {

enum class Progress {
  stepped,
  refused,    ///< The transaction was rolled back or skipped by design; the message goes on.
  conflict,   ///< It was rolled back, and starts again.
  lock_busy,  ///< A Redis lock is taken, and the step is still to do.
  deadlock,   ///< The delivery has failed.
  timeout,    ///< So has this one, after innodb_lock_wait_timeout.
};

/// Handles one delivery of a message, a step at a time, on connections of its own.
class Consumer {
 public:
  explicit Consumer(const Sandbox& sandbox, bool is_under_load = false);

  /// Takes its level and its clock.
  void set_up_for(const Scenario& scenario);
  /// The delivery gets an id of its own; the message keeps `message_id`.
  void deliver(const Actor& actor, const std::string& message_id);

  /// Null once the message is done.
  [[nodiscard]] const Step* next() const;
  /// Takes that step, and the checks that follow it. Throws Unrunnable for an SQL error.
  Progress advance();
  /// Rolls back and frees the Redis locks, as a failure or an expiry would.
  void abandon();

  [[nodiscard]] std::string redis_key(const Step& step) const;
  [[nodiscard]] std::uint64_t connection_id() const { return connection_->id(); }

 private:
  /// What `collect` has read, each row as SQL.
  struct List {
    std::size_t width = 1;
    std::vector<std::string> rows{};
  };

  void set_level(Isolation level);
  void collect(const Step& step);
  [[nodiscard]] std::string with_lists(const std::string& text) const;
  Progress perform(const Step& step);
  Progress perform_in_redis(const Step& step);
  Progress after_error(const SqlError& error, const Step& step);
  void reset_variables();
  void release_locks();

  const Sandbox& sandbox_;
  bool is_under_load_;
  std::unique_ptr<Connection> connection_;
  std::optional<Redis> redis_;
  const Actor* actor_ = nullptr;
  std::size_t unit_ = 0;
  std::size_t step_ = 0;
  std::size_t deliveries_ = 0;
  std::string message_id_;
  std::string delivery_id_;
  std::vector<std::string> locks_;
  std::map<std::string, List> lists_;
  std::optional<Isolation> level_;
  std::optional<Micros> now_;
};

}  // namespace unknot::lab
