#pragma once

// A fold for each member of a group, so that whatever the filter finds can be opened.

#include "reports/formats.hpp"
#include "reports/html/markup.hpp"

namespace unknot::reports::html {

Html members_of(const Group& group, const Style& style);
Html members_of(const VictimGroup& group, const Style& style);
/// Those of `all` that have its fingerprint.
Html members_like(const LockWait& example, const std::vector<LockWait>& all, const Style& style);

/// The blocker, and under it everyone who waits.
Html tree_for(const LockWait& wait, const Style& style);

}  // namespace unknot::reports::html
