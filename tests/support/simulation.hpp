#pragma once

#include <map>
#include <string>
#include <vector>

namespace unknot::test {

/// Consumers on two instances that fight over a few hot keys, with real lock queues. Victims retry,
/// bystanders queue, and some transactions roll back for business reasons.
struct World {
  unsigned seed = 1;
  bool whole_seconds = false;  ///< The reports have no fraction and no zone.
  bool last_hop_only = false;  ///< They print two transactions, as MySQL 5.7 does.
  bool logs_errors = true;     ///< Otherwise a victim shows only a rollback.
  bool uneven_rows = false;    ///< Some updates change no row, or several.
  int second_instance_skew_ms = 0;
};

struct SimulatedLogs {
  std::string server;
  std::vector<std::string> instances;
  std::map<std::string, std::string> trace_of;  ///< By trx id: the truth.
};

SimulatedLogs simulate(const World& world);

}  // namespace unknot::test
