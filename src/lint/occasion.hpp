#pragma once

// What a rule on a pair of statements is shown, and what it finds.

#include "lint/footprint.hpp"

namespace unknot::lint {

/// An access, and those before it that the same piece of code can have made.
struct Occasion {
  const RowAccess& access;
  std::span<const RowAccess> earlier;
  std::span<const RowAccess> all;
  const RowAccess* snapshot = nullptr;

  /// A lock keeps `read` current only if it comes before this.
  [[nodiscard]] const RowAccess* start_of(const RowAccess* read) const {
    return snapshot != nullptr ? snapshot : read;
  }
};

struct Breach {
  const RowAccess* first = nullptr;  ///< The earlier of the pair.
  Severity severity = Severity::error;
  std::vector<std::string> columns{};
  std::string_view doubt{};  ///< In place of its rule's.
  std::vector<std::string> overwritten{};
  /// The number that is written, if only the run of such numbers can tell whether it is a count.
  std::optional<double> number{};
};

using Check = std::optional<Breach>;

const RowAccess* latest(std::span<const RowAccess> accesses, const auto& fits) {
  const auto found = std::find_if(accesses.rbegin(), accesses.rend(), fits);
  return found == accesses.rend() ? nullptr : &*found;
}

}  // namespace unknot::lint
