#pragma once

#include "model/verification.hpp"
#include "reports/html/markup.hpp"

namespace unknot::reports::html {

/// The remedy-by-fault table, the runs that went wrong, and what was assumed. The ids of its parts
/// start with `anchor`.
Html proof_of(const Verification& verification, const std::string& anchor);

}  // namespace unknot::reports::html
