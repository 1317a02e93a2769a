#include "reading/excerpt.hpp"

#include <utility>

#include "model/text.hpp"
#include "reading/loose_ends.hpp"

namespace unknot::reading {
namespace {

using namespace std::chrono_literals;

/// Whether one reader would have taken the two for one log, had it read what lies between.
bool is_of_one_kind(const AppLog& a, const AppLog& b) {
  return a.file == b.file && a.stream == b.stream && a.utc == b.utc && a.dated == b.dated;
}

void add_landmarks(const AppLog& log, std::vector<Landmark>& landmarks) {
  const std::uint64_t program = quick_hash(log.stream, log.serial);
  for (const Event& event : log.events) {
    const std::uint64_t writer = mixed(program, event.thread.hash());
    if (event.kind == EventKind::deadlock) landmarks.push_back({writer});
    if (event.kind == EventKind::received && event.message)
      landmarks.push_back(
          {writer, event.message.get(), quick_hash(event.message->id), event.source});
  }
}

}  // namespace

void Excerpt::read(const BlockIds& wanted) {
  std::vector<BlockId> run;
  for (const BlockId& id : wanted) {
    const TimedBlock& timed = index_.at(id);
    if (!by_serial_.emplace(timed.serial, timed.block).second) continue;
    if (!run.empty() && index_.at(run.back()).serial + 1 != timed.serial)
      read_run(std::exchange(run, {}));
    run.push_back(id);
  }
  if (!run.empty()) read_run(run);
  blocks_.insert(wanted.begin(), wanted.end());
}

void Excerpt::read_run(std::span<const BlockId> run) {
  const std::size_t serial = index_.at(run[0]).serial;
  std::vector<AppLog>& logs = runs_[serial];
  parse(run, [&](AppLog part) {
    add_landmarks(part, landmarks_[serial]);
    // With some to spare for the runs that follow, since fresh memory is slow to come by.
    if (logs.empty()) part.events.reserve(part.events.size() * run.size() * 5 / 4);
    parsers::join_part(logs, std::move(part));
  });
  add_days(logs, run[0]);
}

void Excerpt::parse(std::span<const BlockId> run, const std::function<void(AppLog)>& keep) const {
  const Survey& survey = *index_.segments[run[0].first].survey;
  InputReader reader(survey.name(), index_.rules());
  reader.skim_reports();
  survey.prime(reader, *index_.at(run[0]).block);
  const auto keep_all = [&](std::vector<AppLog> parts) {
    for (AppLog& part : parts) {
      if (!part.is_timeless()) keep(std::move(part));  // The corpus has the others.
    }
  };
  for (const BlockId& id : run) {
    survey.feed(*index_.at(id).block, reader);
    keep_all(reader.take().logs);
  }
  keep_all(reader.finish().logs);
}

void Excerpt::add_days(std::vector<AppLog>& logs, BlockId first) const {
  for (AppLog& log : logs) {
    if (log.dated) continue;
    const Micros days = std::chrono::round<std::chrono::days>(
        index_.at(first).time - log.events.front().time.value_or(Micros{}));
    for (Event& event : log.events) event.time = event.time.value_or(Micros{}) + days;
  }
}

void Excerpt::read_before(const BlockIds& waits, std::uint64_t& allowance) {
  const auto is_read = [this](std::size_t segment, std::size_t position) {
    return by_serial_.contains(index_.at({segment, position}).serial);
  };
  std::optional<BlockId> start_of_run;
  for (const auto& [segment, position] : blocks_) {
    if (!blocks_.contains({segment, position - 1})) start_of_run = {segment, position};
    if (!start_of_run || !waits.contains({segment, position})) continue;
    const std::size_t end = start_of_run->second;
    start_of_run.reset();
    const Micros earliest = index_.at({segment, end}).time - 1h;
    std::size_t first = end;
    for (; first > 0 && !is_read(segment, first - 1); --first) {
      const std::uint64_t size = index_.at({segment, first - 1}).block->size;
      if (index_.at({segment, first}).time < earliest || size > allowance) break;
      allowance -= size;
    }
    if (first < end) read_loose_ends({segment, first}, end);
  }
}

void Excerpt::read_loose_ends(BlockId first, std::size_t end) {
  std::vector<BlockId> run;
  for (BlockId id = first; id.second < end; ++id.second) {
    run.push_back(id);
    by_serial_.emplace(index_.at(id).serial, index_.at(id).block);
  }
  LooseEnds ends;
  parse(run, [&](AppLog part) { ends.add(std::move(part)); });
  add_days(runs_[index_.at(first).serial] = ends.take(), first);
}

std::size_t Excerpt::serial_of(const Event& event, std::size_t first) const {
  auto block = by_serial_.find(first);
  for (auto next = std::next(block); next != by_serial_.end() && next->first == block->first + 1 &&
                                     next->second->first_line <= event.source.line;)
    block = next++;
  return block->first;
}

void Excerpt::absorb(Excerpt other) {
  for (auto& [first, logs] : other.runs_) {
    for (AppLog& log : logs) {
      std::size_t serial = first;
      std::optional<std::size_t> start;
      std::erase_if(log.events, [&, &run = first](const Event& event) {
        const bool went_back = event.source.line < other.by_serial_.at(serial)->first_line;
        serial = other.serial_of(event, went_back ? run : serial);
        if (by_serial_.contains(serial)) return true;
        start = start.value_or(serial);
        return false;
      });
      if (start) runs_[*start].push_back(std::move(log));
    }
  }
  blocks_.merge(other.blocks_);
  by_serial_.merge(other.by_serial_);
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
  std::optional<std::size_t> previous;
  for (auto& [first, logs] : runs_) {
    // Blocks that have no events may lie between two runs.
    const bool after_a_gap =
        previous && std::cmp_less(std::distance(by_serial_.find(*previous), by_serial_.find(first)),
                                  first - *previous);
    previous = first;
    const auto of_earlier_runs = std::ssize(all);
    for (AppLog& log : logs) {
      const auto goes_on =
          std::find_if(all.rend() - of_earlier_runs, all.rend(),
                       [&](const AppLog& earlier) { return is_of_one_kind(earlier, log); });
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
