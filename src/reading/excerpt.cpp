#include "reading/excerpt.hpp"

#include <utility>

#include "model/text.hpp"

namespace unknot::reading {

using namespace std::chrono_literals;

void Excerpt::read(const BlockIds& wanted) {
  BlockIds missing = wanted;
  std::erase_if(missing, [this](const BlockId& id) { return blocks_.contains(id); });
  // The block in which one segment ends and the next begins is read for only one of them.
  std::erase_if(missing, [&](const BlockId& id) {
    if (id.first == 0 || id.second != 0) return false;
    const BlockId twin{id.first - 1, index_.segments[id.first - 1].blocks.size() - 1};
    return index_.at(twin).block == index_.at(id).block &&
           (wanted.contains(twin) || blocks_.contains(twin));
  });
  for (auto first = missing.begin(); first != missing.end();) {
    std::size_t count = 0;
    auto last = first;
    for (; last != missing.end() && *last == BlockId(first->first, first->second + count); ++last)
      ++count;
    read_run(*first, count);
    first = last;
  }
  blocks_.insert(wanted.begin(), wanted.end());
}

void Excerpt::read_run(BlockId first, std::size_t count) {
  const Segment& segment = index_.segments[first.first];
  InputReader reader(segment.survey->name(), index_.rules());
  const auto blocks = std::span(segment.blocks).subspan(first.second, count);
  segment.survey->prime(reader, *blocks.front().block);
  std::vector<AppLog>& logs = runs_[first];
  for (const TimedBlock& timed : blocks) {
    segment.survey->feed(*timed.block, reader);
    for (AppLog& part : reader.take().logs) parsers::join_part(logs, std::move(part));
    // With some to spare for the runs that follow, since fresh memory is slow to come by.
    if (&timed == blocks.data() && logs.size() == 1)
      logs[0].events.reserve(logs[0].events.size() * count * 5 / 4);
  }
  for (AppLog& part : reader.finish().logs) parsers::join_part(logs, std::move(part));

  std::erase_if(logs, [](const AppLog& log) { return log.is_timeless(); });  // The corpus has it.
  for (AppLog& log : logs) {
    if (log.dated) continue;
    const Micros days = std::chrono::round<std::chrono::days>(
        index_.at(first).time - log.events.front().time.value_or(Micros{}));
    for (Event& event : log.events) event.time = event.time.value_or(Micros{}) + days;
  }
}

void Excerpt::absorb(Excerpt other) {
  for (auto& [first, logs] : other.runs_) {
    const std::vector<TimedBlock>& all = index_.segments[first.first].blocks;
    const auto block_of = [&, segment = first.first](const Event& event) {
      const auto after =
          std::ranges::upper_bound(all, event.source.line, {},
                                   [](const TimedBlock& timed) { return timed.block->first_line; });
      return BlockId(segment, std::max<std::ptrdiff_t>(after - all.begin(), 1) - 1);
    };
    for (AppLog& log : logs) {
      std::erase_if(log.events,
                    [&](const Event& event) { return blocks_.contains(block_of(event)); });
      if (!log.events.empty()) runs_[block_of(log.events.front())].push_back(std::move(log));
    }
  }
  blocks_.merge(other.blocks_);
}

std::size_t Excerpt::events() const {
  std::size_t count = 0;
  for_each_log([&](const AppLog& log) { count += log.events.size(); });
  return count;
}

void Excerpt::for_each_log(const std::function<void(const AppLog&)>& visit) const {
  for (const auto& run : runs_) std::ranges::for_each(run.second, visit);
}

std::vector<AppLog> Excerpt::finish() {
  std::vector<AppLog> all;
  std::optional<BlockId> previous;
  const auto has_gap = [this](std::optional<BlockId> from, BlockId to) {
    return from && from->first == to.first &&
           std::cmp_less(std::distance(blocks_.find(*from), blocks_.find(to)),
                         to.second - from->second);
  };
  for (auto& [first, logs] : runs_) {
    // Blocks that have no events may lie between two runs.
    const bool after_a_gap = first.second == 0 ||
                             !blocks_.contains({first.first, first.second - 1}) ||
                             has_gap(previous, first);
    previous = first;
    for (AppLog& log : logs) {
      const auto goes_on = std::find_if(all.rbegin(), all.rend(), [&](const AppLog& earlier) {
        return earlier.file == log.file && earlier.stream == log.stream && earlier.utc == log.utc &&
               earlier.dated == log.dated;
      });
      const auto start = log.events.front().time;
      if (goes_on == all.rend() ||
          (start && !log.from_server && goes_on->events.back().time > *start + 1500ms)) {
        all.push_back(std::move(log));
        continue;
      }
      if (after_a_gap)
        goes_on->events.push_back({.kind = EventKind::gap, .time = goes_on->events.back().time});
      append(goes_on->events, std::move(log.events));
      goes_on->resolution = std::max(goes_on->resolution, log.resolution);
    }
  }
  return all;
}

}  // namespace unknot::reading
