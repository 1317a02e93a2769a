#pragma once

// It looks in the bytes for any sign of a deadlock, whatever the format, and asks whether a parser
// has accounted for it.

#include "parsers/signs.hpp"
#include "reading/survey.hpp"

namespace unknot::reading {

/// The first that no parser has accounted for.
std::optional<parsers::Sign> first_unread_sign(const Survey& survey, const Rules& rules);

}  // namespace unknot::reading
