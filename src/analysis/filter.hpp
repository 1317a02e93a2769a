#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/analysis.hpp"

namespace unknot::analysis {

/// Empty parts select everything.
struct Filter {
  std::optional<Timestamp> since{};
  std::optional<Timestamp> until{};   ///< Inclusive, to the end of its last digit.
  std::vector<std::string> tables{};  ///< "msg" or "ums_sms.msg"
  std::string trace{};
  std::string message{};
};

/// Removes the deadlocks and victims that `filter` does not select.
void apply_filter(const Filter& filter, Analysis& analysis);

}  // namespace unknot::analysis
