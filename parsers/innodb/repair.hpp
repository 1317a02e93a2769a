#pragma once

#include <vector>

#include "parsers/line.hpp"

namespace unknot::parsers {

/// Ways to put a damaged paste back into InnoDB's lines, the most cautious first. They only move
/// line breaks and drop decoration; the caller reads each and keeps whichever tells it most.
std::vector<std::vector<SavedLine>> repairs_of(const std::vector<SavedLine>& lines);

}  // namespace unknot::parsers
