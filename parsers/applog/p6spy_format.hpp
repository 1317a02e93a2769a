#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "parsers/applog/format.hpp"

namespace unknot::parsers {

/// Rules for p6spy's `customLogMessageFormat`, such as "%(executionTime)ms | %(sql)".
Rules rules_for_p6spy_format(std::string_view format);

/// The `customLogMessageFormat` of a spy.properties (or a Spring Boot `log-format`).
std::optional<std::string> p6spy_format_in(std::string_view properties);

}  // namespace unknot::parsers
