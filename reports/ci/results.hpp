#pragma once

// A deadlock, a finding or a proof, as a CI system sees it.

#include "reports/formats.hpp"

namespace unknot::reports {

struct Result {
  std::string rule{};
  std::string title{};
  std::string fingerprint{};
  Severity severity = Severity::error;
  std::optional<bool> in_baseline{};
  std::size_t count = 0;
  std::string fix{};
  std::string details{};        ///< Its part of the text report.
  std::vector<Claim> places{};  ///< The first is where it is reported.
  bool is_in_code = false;      ///< Otherwise that is a line of a log.
};

struct Results {
  std::string_view command{};
  std::string verdict{};
  bool inconclusive = false;
  std::vector<Result> all{};
  std::vector<Warning> warnings{};
};

Results results_of(const Analysis& analysis, const Style& style);
Results results_of(const Lint& lint, const Style& style);
Results results_of(const Proof& proof, const Style& style);

}  // namespace unknot::reports
