#include "analysis/victims.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "model/errors.hpp"
#include "sql/signature.hpp"

namespace unknot::analysis {
namespace {

/// How far a victim's message was followed.
std::pair<bool, std::size_t> reach_of(const std::optional<Retry>& retry) {
  if (!retry) return {};
  return {retry->succeeded, retry->claim.sources.empty() ? 0 : retry->claim.sources[0].line};
}

}  // namespace

void VictimList::add(std::vector<VictimGroup> unreported, const std::vector<Source>& reported) {
  const auto is_reported = [this](const Source& source) {
    const std::vector<bool>& lines = reported_lines_[source.file];
    return source.line < lines.size() && lines[source.line];
  };
  for (const Source& source : reported) {
    std::vector<bool>& lines = reported_lines_[source.file];
    lines.resize(std::max(lines.size(), source.line + 1));
    lines[source.line] = true;
    const auto earlier = by_line_.equal_range({source.file, source.line});
    by_line_.erase(earlier.first, earlier.second);
  }
  for (VictimGroup& found : unreported) {
    std::vector<UnreportedVictim> victims = std::exchange(found.victims, {});
    VictimGroup& group =
        groups_.try_emplace({sql::signature_of(found.statement).digest, found.frame}, found)
            .first->second;
    for (UnreportedVictim& victim : victims) {
      if (is_reported(victim.source)) continue;
      Sighting& known = by_line_[{victim.source.file, victim.source.line}];
      // One stretch may show its other side, and another its retry.
      const std::optional<Retry> retry =
          reach_of(known.victim.retry) > reach_of(victim.retry) ? known.victim.retry : victim.retry;
      if (known.victim.other_side.empty()) known = {&group, std::move(victim)};
      known.victim.retry = retry;
    }
  }
  if (by_line_.size() > max_victims) {
    throw InputError(
        fmt::format("more than {} victims have no InnoDB report; pass the server's "
                    "error log too, or fewer of the application's",
                    max_victims));
  }
}

std::vector<VictimGroup> VictimList::finish() {
  for (auto& entry : by_line_)
    entry.second.group->victims.push_back(std::move(entry.second.victim));
  std::vector<VictimGroup> groups;
  for (auto& entry : groups_) {
    std::ranges::stable_sort(entry.second.victims, {}, &UnreportedVictim::time);
    groups.push_back(std::move(entry.second));
  }
  return groups;
}

}  // namespace unknot::analysis
