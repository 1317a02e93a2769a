#pragma once

// How far one clock is from another, found by voting.

#include <algorithm>
#include <vector>

#include "model/time.hpp"

namespace unknot::linking {

constexpr Span never{Span{}.to, Span{}.from};

/// That the side of a report is a certain transaction of a log, if the offset is among these.
struct Vote {
  Span offsets{};
  std::size_t side = 0;
  std::size_t transaction = 0;
  Micros reported{};  ///< The time of the report.
};

/// A stretch of offsets on which more votes agree than on those beside it.
struct Peak {
  Span offsets{};
  std::size_t support = 0;
};

/// The best supported is first. One transaction cannot vote for two sides, nor two for one.
std::vector<Peak> peaks_of(const std::vector<Vote>& votes);

}  // namespace unknot::linking
