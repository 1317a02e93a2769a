#pragma once

#include "locking/model.hpp"
#include "model/baseline.hpp"
#include "model/lock_wait.hpp"

namespace unknot::waits {

/// The same for waits behind the same kind of statement on the same table. For a deadlock, it is
/// that of the victim's statement.
std::string fingerprint_of(const LockWait& wait, const Naming& naming = {});

/// Fills in the words. It comes after any redaction.
void tell_story(LockWait& wait, const locking::LockModel& model);

}  // namespace unknot::waits
