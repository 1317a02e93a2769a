#include "app/inputs/offsets.hpp"

#include "analysis/analyze.hpp"
#include "linking/votes.hpp"
#include "model/text.hpp"
#include "reading/excerpt.hpp"

namespace unknot::app {
namespace {

using namespace std::chrono_literals;
using reading::BlockId;
using reading::BlockIds;
using reading::Segment;
using reading::TimedBlock;
using reading::TimeIndex;
using std::chrono::seconds;

constexpr Micros max_zone = 26h;
constexpr Micros vote_margin = 1500ms;  // A report in whole seconds, and an error logged late.
constexpr Micros unmeasured_skew = 10s;

struct Dated {
  Micros time;
  std::size_t position;
};

/// Up to `count` of `items`, spread evenly from the first to the last.
template <typename Item>
std::vector<Item> sample_of(std::span<const Item> items, std::size_t count) {
  if (items.size() <= count) return {items.begin(), items.end()};
  std::vector<Item> sample;
  for (std::size_t i = 0; i < count; ++i)
    sample.push_back(items[i * (items.size() - 1) / (count - 1)]);
  return sample;
}

Micros middle_of(const Span& span) {
  return (span.from + span.to) / 2;
}

/// Clocks that agree are likeliest, and then the usual zones.
auto unlikelihood(const Span& offsets) {
  const Micros zone = nearest_zone(middle_of(offsets));
  const Micros skew = abs(middle_of(offsets) - zone);
  return std::tuple(std::max(skew, 2 * vote_margin), zone % 1h != Micros{}, abs(zone));
}

class OffsetFinder {
 public:
  OffsetFinder(TimeIndex& index, const reading::UniqueReports& reports,
               std::optional<Micros> max_skew, std::uint64_t budget)
      : index_(index),
        reports_(reports),
        skew_(max_skew.value_or(unmeasured_skew)),
        budget_(budget) {
    for (std::size_t i = 0; i < reports.size(); ++i) {
      if (const auto time = reports.time_of(i)) by_time_.push_back({*time, i});
    }
    std::ranges::sort(by_time_, {}, &Dated::time);
  }

  void run() {
    if (by_time_.empty()) return;
    std::vector<Span> of_peers;
    for (std::size_t id = 0; id < index_.segments.size(); ++id) {
      if (!index_.segments[id].timed || index_.segments[id].of_the_server) continue;
      const std::vector<Micros> errors = error_times(id);
      index_.segments[id].offsets = elect(id, errors);
      for (const Span& offsets : index_.segments[id].offsets) {
        const Micros zone = nearest_zone(middle_of(offsets));
        if (std::ranges::find(of_peers, zone, middle_of) == of_peers.end())
          of_peers.push_back(Span{zone, zone}.widened(skew_));
      }
    }
    for (std::size_t id = 0; id < index_.segments.size(); ++id) {
      Segment& segment = index_.segments[id];
      if (segment.timed && segment.offsets.empty())
        segment.offsets = narrowed(id, every_zone(segment), {},
                                   segment.of_the_server ? std::vector<Span>() : of_peers);
    }
  }

 private:
  [[nodiscard]] std::span<const Dated> reports_in(const Span& span) const {
    return {std::ranges::lower_bound(by_time_, span.from, {}, &Dated::time),
            std::ranges::upper_bound(by_time_, span.to, {}, &Dated::time)};
  }

  [[nodiscard]] std::span<const Dated> reports_in(const Segment& segment,
                                                  const Span& offsets) const {
    return reports_in({segment.blocks.front().time - offsets.to, segment.end - offsets.from});
  }

  /// A log that has only times of day may be of any of the reports' days.
  [[nodiscard]] Span possible_offsets(const Segment& segment) const {
    constexpr std::chrono::days longest{31};
    if (segment.dated) return {-max_zone, max_zone};
    const Micros last = by_time_.back().time;
    return {segment.blocks.front().time - last,
            segment.end - std::max(by_time_.front().time, last - longest)};
  }

  std::vector<Micros> error_times(std::size_t id) {
    constexpr std::size_t max_blocks = 12;
    constexpr std::size_t max_errors = 32;
    std::vector<BlockId> marked;
    for (std::size_t position = 0; position < index_.segments[id].blocks.size(); ++position) {
      if (index_.at({id, position}).block->has_error) marked.emplace_back(id, position);
    }
    const std::vector<BlockId> sample = sample_of<BlockId>(marked, max_blocks);
    reading::Excerpt excerpt(index_);
    excerpt.read({sample.begin(), sample.end()});
    std::set<Micros> times;
    excerpt.for_each_log([&](const AppLog& log) {
      std::optional<Micros> now;
      for (const Event& event : log.events) {
        if (event.time) now = event.time;
        if (event.kind == EventKind::deadlock && now)
          times.insert(std::chrono::floor<seconds>(*now));
      }
    });
    return sample_of<Micros>(std::vector(times.begin(), times.end()), max_errors);
  }

  /// The offsets that give most errors a report: of each zone, the one nearest to it.
  [[nodiscard]] std::pair<std::size_t, std::vector<Span>> vote(
      const Segment& segment, const std::vector<Micros>& errors) const {
    const Span possible = possible_offsets(segment);
    std::vector<linking::Vote> votes;
    for (std::size_t voter = 0; voter < errors.size(); ++voter) {
      const Micros error = errors[voter];
      for (const Dated& report : reports_in({error - possible.to, error - possible.from})) {
        const Micros offset = error - std::chrono::floor<seconds>(report.time);
        if (!votes.empty() && votes.back().side == voter && votes.back().offsets.from <= offset) {
          votes.back().offsets.from = offset - 1s;  // Reports may come by the thousand.
        } else {
          votes.push_back({{offset - 1s, offset}, voter, voter});
        }
      }
    }
    const std::vector<linking::Peak> peaks = linking::peaks_of(votes);
    const std::size_t most = peaks.empty() ? 0 : peaks[0].support;
    std::map<Micros, Span> by_zone;
    for (const auto& [agreed, support] : peaks) {
      for (Micros zone = nearest_zone(agreed.from);
           support == most && zone <= nearest_zone(agreed.to); zone += 15min) {
        const Micros offset = std::clamp(zone, agreed.from, agreed.to);
        const Span offsets = Span{offset, offset}.widened(vote_margin);
        Span& best = by_zone.try_emplace(zone, offsets).first->second;
        if (abs(offset - zone) < abs(middle_of(best) - zone)) best = offsets;
      }
    }
    std::vector<Span> winners;
    winners.reserve(by_zone.size());
    for (const auto& entry : by_zone) winners.push_back(entry.second);
    return {most, winners};
  }

  /// Summer time, or a second file in the same input, gives the errors that are left over another.
  std::vector<Span> elect(std::size_t id, std::vector<Micros> errors) {
    constexpr std::size_t max_rounds = 3;
    std::vector<Span> elected;
    for (std::size_t round = 0; round < max_rounds && !errors.empty(); ++round) {
      const auto [support, winners] = vote(index_.segments[id], errors);
      if (support < (round == 0 ? 1 : 3)) break;
      append(elected, narrowed(id, winners, errors, {}));
      std::erase_if(errors, [&](Micros error) {
        return std::ranges::any_of(elected, [&](const Span& offsets) {
          return !reports_in({error - offsets.to, error - offsets.from + 1s}).empty();
        });
      });
    }
    return elected;
  }

  [[nodiscard]] std::vector<Span> every_zone(const Segment& segment) const {
    const Span possible = possible_offsets(segment);
    std::vector<Span> zones;
    for (Micros zone = nearest_zone(possible.from); zone <= possible.to + 15min; zone += 15min) {
      const Span offsets = Span{zone, zone}.widened(segment.of_the_server ? 500ms : skew_);
      if (!reports_in(segment, offsets).empty()) zones.push_back(offsets);
    }
    return zones;
  }

  [[nodiscard]] bool is_affordable(std::size_t id, const std::vector<Span>& candidates) const {
    constexpr std::size_t max_windows = 2000;
    const std::uint64_t share = budget_ / index_.segments.size();
    std::size_t windows = 0;
    BlockIds blocks;
    for (const Span& offsets : candidates) {
      for (const Dated& report : reports_in(index_.segments[id], offsets)) {
        blocks.merge(index_.during(id, {report.time + offsets.from, report.time + offsets.to}));
        if (++windows > max_windows || index_.weight_of(blocks) > share) return false;
      }
    }
    return true;
  }

  /// If no trial succeeds, `fallback` stands, or else the likeliest.
  std::vector<Span> narrowed(std::size_t id, std::vector<Span> candidates,
                             const std::vector<Micros>& errors, const std::vector<Span>& fallback) {
    if (candidates.size() < 2 || is_affordable(id, candidates)) return candidates;
    std::ranges::stable_sort(candidates, {}, [&](const Span& offsets) {
      return std::pair(std::ranges::find(fallback, middle_of(offsets), middle_of) == fallback.end(),
                       unlikelihood(offsets));
    });
    std::uint64_t allowance = 0;
    for (const TimedBlock& timed : index_.segments[id].blocks)
      allowance += weight_of(*timed.block) / 2;
    std::vector<Span> best = fallback.empty() ? std::vector{candidates.front()} : fallback;
    double best_share = 0;
    std::uint64_t spent = 0;
    for (const Span& offsets : candidates) {
      if (spent > std::max(allowance, budget_) || best_share == 1) break;
      const double share = trial(id, offsets, errors, spent);
      if (share > best_share) best = {offsets};
      best_share = std::max(best_share, share);
    }
    return best;
  }

  /// The share of a few reports that have a side in the segment under `offsets`.
  double trial(std::size_t id, const Span& offsets, const std::vector<Micros>& errors,
               std::uint64_t& spent) {
    constexpr std::size_t sample_size = 4;
    std::vector<Dated> sample;
    for (const Micros error : sample_of<Micros>(errors, sample_size))
      append(sample, sample_of(reports_in({error - offsets.to, error - offsets.from + 1s}), 2));
    if (errors.empty()) sample = sample_of(reports_in(index_.segments[id], offsets), sample_size);
    std::vector<Report> reports;
    BlockIds blocks;
    for (const Dated& dated : sample) {
      BlockIds more =
          index_.around(reports.emplace_back(reports_.get(dated.position)), id, offsets);
      if (index_.weight_of(blocks) + index_.weight_of(more) <= budget_) blocks.merge(more);
    }
    spent += index_.weight_of(blocks);
    reading::Excerpt excerpt(index_);
    excerpt.read(blocks);
    double tried = 0;
    double found = 0;
    analysis::analyze(std::move(reports), excerpt.finish(), {}, [&](const Deadlock& deadlock) {
      ++tried;
      if (std::ranges::any_of(deadlock.parties,
                              [](const Party& party) { return party.link.has_value(); })) {
        ++found;
      } else if (std::ranges::any_of(deadlock.parties, [](const Party& party) {
                   return !party.contenders.empty();
                 })) {
        found += 0.5;
      }
    });
    return tried == 0 ? 0 : found / tried;
  }

  TimeIndex& index_;
  const reading::UniqueReports& reports_;
  Micros skew_;
  std::uint64_t budget_;
  std::vector<Dated> by_time_;
};

}  // namespace

void find_offsets(TimeIndex& index, const reading::UniqueReports& reports,
                  std::optional<Micros> max_skew, std::uint64_t budget) {
  OffsetFinder(index, reports, max_skew, budget).run();
}

}  // namespace unknot::app
