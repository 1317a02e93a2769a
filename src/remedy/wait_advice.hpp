#pragma once

#include "locking/model.hpp"
#include "model/lock_wait.hpp"

namespace unknot::remedy {

/// The best first. None of it has been tried.
std::vector<Advice> advise(const LockWait& wait, const locking::LockModel& model);

}  // namespace unknot::remedy
