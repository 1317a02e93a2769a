#pragma once

// A transaction that has ended is in no report, but may have left the locks of its deadlock.

#include "remedy/building/staging.hpp"

namespace unknot::remedy {

/// The likeliest of each party's `histories`, beside each such transaction that fits them.
std::vector<Combination> with_third_parties(const std::vector<std::vector<History>>& histories,
                                            const ReportedSide& first, Pattern pattern);

}  // namespace unknot::remedy
