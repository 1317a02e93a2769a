#pragma once

#include "app/reading/atlas.hpp"

namespace unknot::app {

/// A victim's message comes again seconds or hours later. This searches the rest of the logs for
/// the ids of those whose redelivery `excerpt` lacks, and reads the pages that have them, up to
/// `budget`.
///
/// The bytes that it searches are taken from `allowance`. False if either ran out.
bool follow_retries(const Atlas& atlas, Atlas::Excerpt& excerpt, std::uint64_t budget,
                    std::uint64_t& allowance);

}  // namespace unknot::app
