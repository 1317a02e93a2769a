#pragma once

// What the page's filter searches: names and data, never the prose about them.

#include "reports/phrases.hpp"

namespace unknot::reports::html {

struct SearchTerms {
  TextRow shown{};   ///< Of the example that the page shows.
  TextRow others{};  ///< Of the group's other members.
};

SearchTerms terms_of(const Group& group);
SearchTerms terms_of(const VictimGroup& group);
SearchTerms terms_of(const LockWait& example, const std::vector<LockWait>& all);
SearchTerms terms_of(const Finding& finding);

}  // namespace unknot::reports::html
