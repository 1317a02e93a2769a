#pragma once

// What every page says about itself.

#include "reports/formats.hpp"
#include "reports/html/markup.hpp"

namespace unknot::reports::html {

Html redaction_banner();
/// As the items of a list.
Html warnings_of(const std::vector<Warning>& warnings, const Style& style);
Html footer_of(const Style& style);

}  // namespace unknot::reports::html
