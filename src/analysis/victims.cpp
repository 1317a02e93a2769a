#include "analysis/victims.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "model/errors.hpp"
#include "model/text.hpp"
#include "sql/signature.hpp"

namespace unknot::analysis {
namespace {

/// How far a victim's message was followed.
std::pair<bool, std::size_t> reach_of(const std::optional<Retry>& retry) {
  if (!retry) return {};
  return {retry->succeeded, retry->claim.sources.empty() ? 0 : retry->claim.sources[0].line};
}

std::uint64_t shape_of(std::string_view statement) {
  return quick_hash(sql::signature_of(statement).digest);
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

void VictimList::add_without_error(const Report& report) {
  if (!report.time || without_error_.size() == max_victims) return;
  std::vector<std::uint64_t>& shapes = without_error_.emplace(report.time->wall, 0)->second;
  if (std::ranges::any_of(report.transactions, &Transaction::statement_cut)) return;
  for (const Transaction& side : report.transactions) shapes.push_back(shape_of(side.text()));
}

bool VictimList::claim(const UnreportedVictim& victim, const std::vector<ClockReading>& clocks) {
  using namespace std::chrono_literals;
  const auto clock = std::ranges::find_if(
      clocks, [&](const ClockReading& one) { return has(one.files, victim.source.file); });
  if (!victim.time || clock == clocks.end()) return false;
  // A report may have whole seconds, and an error is logged after the rollback.
  const Micros time = *victim.time - clock->offset - clock->skew;
  const auto end = without_error_.upper_bound(time + 500ms);
  const auto report =
      std::find_if(without_error_.lower_bound(time - 2s), end, [&](const auto& entry) {
        return entry.second.empty() || victim.statement.empty() ||
               has(entry.second, shape_of(victim.statement));
      });
  if (report == end) return false;
  without_error_.erase(report);
  return true;
}

std::vector<VictimGroup> VictimList::finish(const std::vector<ClockReading>& clocks) {
  for (auto& [line, sighting] : by_line_) {
    if (sighting.group->at_commit || !claim(sighting.victim, clocks))
      sighting.group->victims.push_back(std::move(sighting.victim));
  }
  std::vector<VictimGroup> groups;
  for (auto& entry : groups_) {
    std::ranges::stable_sort(entry.second.victims, {}, &UnreportedVictim::time);
    groups.push_back(std::move(entry.second));
  }
  return groups;
}

}  // namespace unknot::analysis
