#pragma once

// Reading the JSON report of `verify`.

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

namespace unknot::test {

using Names = std::vector<std::string>;

/// The first verification of a run that has to exit with `status`.
nlohmann::json verification_of(const std::string& arguments, int status = 0);

/// "no fit"; or "free" or "deadlocks", then for each fault = if the data is exact and x if not.
std::string verdict_of(const nlohmann::json& trial);
std::string verdict_of(const nlohmann::json& verification, const std::string& id);

}  // namespace unknot::test
