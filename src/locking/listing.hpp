#pragma once

// The answer of `unknot locks`.

#include "locking/model.hpp"
#include "model/lock_listing.hpp"

namespace unknot::locking {

/// The locks of each statement of `script`, which is from `source`. A SET in it can change the
/// isolation level.
LockListing list_locks(std::string_view script, std::string_view source, const Catalog& catalog,
                       const ServerFacts& stated);

}  // namespace unknot::locking
