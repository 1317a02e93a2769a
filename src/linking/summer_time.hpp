#pragma once

// A log in local time jumps by an hour when summer time begins or ends.

#include <vector>

#include "linking/votes.hpp"

namespace unknot::linking {

/// For the reports of `period`, the offset is greater by `by`.
struct ClockJump {
  Span period{};
  Micros by{};
};

/// The periods before and after those of `usual` in which the votes are an hour away from it.
std::vector<ClockJump> jumps_in(const std::vector<Vote>& votes, const Peak& usual);

Micros jump_at(const std::vector<ClockJump>& jumps, Micros reported);

/// The votes as they would be if the clock had not jumped.
std::vector<Vote> without_jumps(std::vector<Vote> votes, const std::vector<ClockJump>& jumps);

}  // namespace unknot::linking
