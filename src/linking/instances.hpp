#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "model/app_log.hpp"

namespace unknot::linking {

/// One running application: one clock, and one numbering of connections.
struct Instance {
  std::vector<std::string_view> files{};
  bool timed = false;
  bool dated = true;
  bool utc = false;
  std::optional<Micros> zone{};  ///< As logged, or as the user gave it.
  Micros resolution{};
};

/// Gives the zone of a file's wall clock at a given time, if the user has named one.
using ZoneOverride = std::function<std::optional<Micros>(std::string_view file, Micros wall)>;

/// Converts to UTC each log that has no zone of its own, and for which `zone_of` has one.
void apply_zones(std::vector<AppLog>& logs, const ZoneOverride& zone_of);

struct InstanceLog {
  Instance instance{};
  std::vector<Event> events{};
};

/// Joins rotated files. The result does not depend on the order of `logs`.
std::vector<InstanceLog> join_rotated(std::vector<AppLog> logs);

/// The name without the marks that rotation adds: app.log.1.gz and app-2025-03-04.0.log give
/// app.log. A number after a dash stays, since app-1.log and app-2.log are more often two
/// instances.
std::string family_of(std::string_view file);

}  // namespace unknot::linking
