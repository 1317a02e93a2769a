#pragma once

#include <optional>
#include <vector>

#include "locking/model.hpp"
#include "model/analysis.hpp"
#include "model/app_log.hpp"

namespace unknot::analysis {

/// What the logs of statements show beside the deadlocks.
struct Linkage {
  std::vector<VictimGroup> unreported{};
  std::vector<Source> reported{};  ///< The errors that a report accounts for.
  std::vector<ClockReading> clocks{};
};

/// Ties each deadlock to the server's and the application's logs: fills in the parties' links, and
/// adds the hidden ones.
Linkage link_to_logs(std::vector<Deadlock>& deadlocks, std::vector<AppLog> logs,
                     const locking::LockModel& model, std::optional<Micros> max_skew,
                     bool with_bystanders = false);

}  // namespace unknot::analysis
