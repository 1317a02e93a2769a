#pragma once

#include "app/prover.hpp"

namespace unknot::app {

/// Makes the server deadlock as `subject` says, and puts the scenario and the run in
/// `verification`; or else what was tried.
void reproduce(const Case& subject, lab::Lab& lab, ProgressBar& bar, Verification& verification);

/// Without the name of the test schema, which differs from run to run.
Remark describe(const lab::Unrunnable& error, const lab::Lab& lab);

}  // namespace unknot::app
