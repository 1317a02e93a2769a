#pragma once

#include "model/call_site.hpp"

namespace unknot::locating {

/// What sqlcommenter, Rails' query logs, Hibernate or the application itself put in a statement's
/// comments. Empty if they name no code.
CallSite site_in_comments(std::string_view statement);

}  // namespace unknot::locating
