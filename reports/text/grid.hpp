#pragma once

#include "reports/phrases.hpp"

namespace unknot::reports {

/// The lines of a table whose first row is its headings. Cells are wrapped to fit `width`; where
/// even that fails, each row becomes a list of "heading: cell".
TextRow grid_of(const std::vector<TextRow>& rows, std::size_t width);

}  // namespace unknot::reports
