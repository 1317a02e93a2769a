#pragma once

// From what the user typed to what the layers take. Each throws InputError.

#include "app/inputs.hpp"
#include "parsers/applog/format.hpp"

namespace unknot::app {

/// The user's rules, then the built-in ones.
parsers::Rules rules_from(const InputOptions& options);

analysis::Filter filter_from(const InputOptions& options);

std::optional<Micros> max_skew_from(const InputOptions& options);

analysis::ZoneOverride zones_from(const InputOptions& options,
                                  const std::vector<std::string_view>& files);

}  // namespace unknot::app
