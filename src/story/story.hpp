#pragma once

#include "locking/model.hpp"
#include "model/deadlock.hpp"

namespace unknot::story {

/// The most that the inputs have beside reports.
enum class LogsGiven { none, of_the_server, of_applications };

inline LogsGiven logs_given(const AppLog& log) {
  return log.from_server ? LogsGiven::of_the_server : LogsGiven::of_applications;
}

/// Puts a deadlock into words. `logs` decides what is worth asking for. `waiting` has the report's
/// statements, if they are planned already.
Story tell_story(const Deadlock& deadlock, const locking::LockModel& model, LogsGiven logs,
                 std::span<const locking::PlannedStatement> waiting = {});

/// Whether InnoDB may have left out a transaction of the cycle, for all that the logs show.
bool may_hide_a_party(const Deadlock& deadlock);

}  // namespace unknot::story
