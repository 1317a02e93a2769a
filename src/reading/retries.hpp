#pragma once

#include "reading/excerpt.hpp"

namespace unknot::reading {

/// A victim's message comes again seconds or hours later. This searches the rest of the logs for
/// the ids of those whose redelivery `excerpt` lacks, and reads the blocks that have them, up to
/// `budget`.
///
/// The bytes that it searches are taken from `allowance`. False if either ran out.
bool follow_retries(const TimeIndex& index, Excerpt& excerpt, std::uint64_t budget,
                    std::uint64_t& allowance);

}  // namespace unknot::reading
