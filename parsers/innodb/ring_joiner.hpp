#pragma once

#include <optional>

#include "model/report.hpp"

namespace unknot::parsers {

/// At its default verbosity MySQL logs no headings, only one transaction after another. This puts
/// them back into reports by their locks: a report ends where its ring closes.
class RingJoiner {
 public:
  /// Takes a report of one transaction. Returns the report before it, if that has ended.
  std::optional<Report> add(Report single);
  std::optional<Report> finish();

 private:
  [[nodiscard]] static bool continues(const Report& ring, const Transaction& next);

  std::optional<Report> ring_;
};

}  // namespace unknot::parsers
