#pragma once

#include "locking/model.hpp"
#include "model/deadlock.hpp"

namespace unknot::analysis {

/// Puts a deadlock into words. `has_app_logs` decides what is worth asking for.
Story tell_story(const Deadlock& deadlock, const locking::LockModel& model, bool has_app_logs);

/// Whether InnoDB may have left out a transaction of the cycle, for all that the logs show.
bool may_hide_a_party(const Deadlock& deadlock);

}  // namespace unknot::analysis
