#pragma once

// The model's findings in words.

#include "locking/origins.hpp"
#include "model/lock_listing.hpp"

namespace unknot::locking {

/// The requests of `plan` that are not remote, with their reasons.
std::vector<ListedLock> describe(const Plan& plan);

Warning unreadable_warning(std::size_t statements, const Source& first);

/// What a lock is for, without any value: "the foreign key's check for its write to `line`". Empty
/// where the statement simply finds the row that it names, or inserts it.
std::string mechanism_of(const Plan& plan, const LockRequest& request);

/// "an earlier UPDATE or DELETE, or the cascade from `cart`"
std::string describe(const std::vector<Origin>& origins);

/// "the row shows that T1 inserted it"; empty for no trace.
std::string describe(Trace trace, std::string_view holder);

}  // namespace unknot::locking
