#include "app/watching/wait_news.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace unknot::app {
namespace {

/// Whichever input shows the wait next, it has one of these.
std::vector<std::string> marks_of(const LockWait& wait) {
  std::vector<std::string> marks;
  if (const Client& blocker = wait.blocker.client; !blocker.trx_id.empty())
    marks.push_back(fmt::format("blocker {} {}", blocker.thread_id.value_or(0), blocker.trx_id));
  for (const Waiter& waiter : wait.waiters) {
    const std::int64_t second = waiter.since.value_or(Micros{}) / std::chrono::seconds(1);
    const std::string& statement = waiter.client.statement;
    for (const std::int64_t near : {second, second + 1, second + 2})
      marks.push_back(fmt::format("{} {}", near, std::hash<std::string>{}(statement)));
  }
  return marks;
}

}  // namespace

bool WaitNews::has_news(const std::vector<Snapshot>& snapshots) {
  std::set<std::string> now;
  for (const Snapshot& snapshot : snapshots) {
    for (const ShownSession& session : snapshot.sessions()) {
      const Micros waited = session.waited.value_or(session.in_state_for.value_or(Micros::min()));
      if (session.waits() && waited >= threshold_)
        now.insert(fmt::format("{} {} {}", session.id.thread, session.id.trx, session.statement));
    }
  }
  const std::set<std::string> before = std::exchange(long_waiters_, now);
  return !std::ranges::includes(before, now);
}

bool WaitNews::is_news(const LockWait& wait) {
  constexpr std::size_t remembered = 100'000;
  const bool counts =
      wait.deadlock || std::ranges::any_of(wait.waiters, [this](const Waiter& waiter) {
        return waiter.timed_out == true || waiter.waited >= threshold_;
      });
  if (!counts) return false;
  if (told_.size() > remembered) told_earlier_ = std::exchange(told_, {});
  const std::vector<std::string> marks = marks_of(wait);
  const bool is_known = std::ranges::any_of(marks, [this](const std::string& mark) {
    return told_.contains(mark) || told_earlier_.contains(mark);
  });
  told_.insert(marks.begin(), marks.end());
  return !is_known;
}

}  // namespace unknot::app
