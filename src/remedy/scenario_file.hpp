#pragma once

// Scenarios as text that a team can edit and keep: see docs/scenarios.md.

#include <string>
#include <string_view>

#include "model/scenario.hpp"

namespace unknot::remedy {

/// Whether `text` starts like a scenario file, of any version.
bool is_scenario(std::string_view text);

/// Throws InputError, naming the line.
Scenario read_scenario(std::string_view text, std::string_view file);

std::string write_scenario(const Scenario& scenario);

/// The statements that create and fill the tables.
std::string setup_script(const Scenario& scenario);

/// `text` as SQL comments, whatever it holds.
std::string as_comment(std::string_view text);

/// A statement on one line, without comments and with its strings escaped.
std::string on_one_line(std::string_view text);

}  // namespace unknot::remedy
