#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "linking/activity.hpp"
#include "linking/bystanders.hpp"
#include "model/analysis.hpp"
#include "model/app_log.hpp"
#include "model/servers.hpp"

namespace unknot::linking {

/// What the logs of statements show beside the deadlocks.
struct Linkage {
  std::vector<VictimGroup> unreported{};
  std::vector<Source> reported{};            ///< The errors that a report accounts for.
  std::vector<std::size_t> without_error{};  ///< The deadlocks that account for no application's.
  std::vector<ClockReading> clocks{};
};

/// Is shown the transactions of each of the server's logs, and then those of the applications.
using ActivityListener = std::function<void(const Activity&)>;

/// Ties each deadlock to the server's and the application's logs: fills in the parties' links, and
/// adds the hidden ones.
Linkage link_to_logs(std::vector<Deadlock>& deadlocks, std::vector<AppLog> logs,
                     const Servers& servers, const locking::LockModel& model,
                     std::optional<Micros> max_skew, Bystanders& bystanders,
                     const ActivityListener& listener);

}  // namespace unknot::linking
