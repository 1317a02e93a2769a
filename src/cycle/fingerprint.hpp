#pragma once

#include <string>
#include <unordered_map>

#include "locking/model.hpp"
#include "model/baseline.hpp"
#include "model/report.hpp"

namespace unknot::cycle {

/// Sixteen hex digits that are equal for deadlocks between the same kinds of statement on the same
/// indexes. Users keep them in baselines, so what goes in must never change; docs/json.md lists it.
/// It comes from the report alone, so that adding logs or a schema leaves it as it was.
std::string fingerprint_of(const Report& report, const Naming& naming = {});

class Fingerprints {
 public:
  /// `waiting` has the statement of each of the report's transactions.
  std::string of(const Report& report, const std::vector<locking::PlannedStatement>& waiting);

 private:
  /// A log repeats a few deadlocks with other values. Their statements take 12,000 instructions to
  /// describe, a sixth of all that a report takes.
  std::unordered_map<std::uint64_t, std::string> known_;
};

/// The same for a victim of which there is no report.
std::string fingerprint_of_statement(std::string_view text, const Naming& naming = {});

}  // namespace unknot::cycle
