#pragma once

#include "model/advice.hpp"
#include "model/app_log.hpp"

namespace unknot::remedy {

/// How `framework` says the lock that `edit` adds. Empty if it adds none, or that is not certain.
std::string spelling_of(const AdvisedEdit& edit, Framework framework);

}  // namespace unknot::remedy
