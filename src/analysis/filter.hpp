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

bool selects(const Filter& filter, const Deadlock& deadlock);
bool selects(const Filter& filter, const UnreportedVictim& victim);
bool selects(const Filter& filter, const LockWait& wait);

}  // namespace unknot::analysis
