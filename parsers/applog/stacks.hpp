#pragma once

// The frames of a stack trace that a programmer would look at.

#include <memory>

#include "model/call_site.hpp"

namespace unknot::parsers {

struct Stack {
  std::vector<CodeLine> frames{};  ///< Up to three, the innermost first, each in another file.
  std::string own{};               ///< The application's first, as it is printed.
};

/// Of Java, Python, Ruby, PHP, Node, Go or .NET. The driver, the pool and the ORM are left out.
Stack stack_in(std::string_view text);

/// The line that Rails prints below a statement. Null for any other text.
std::shared_ptr<const CallSite> site_after_arrow(std::string_view text);

/// The file and line with which GORM begins.
std::shared_ptr<const CallSite> site_of_gorm(std::string_view text);

/// MyBatis names each statement's logger after it. `prefix` is all that comes before its arrow.
std::string mapper_id_in(std::string_view prefix);

}  // namespace unknot::parsers
