#include "reading/time_index.hpp"

namespace unknot::reading {
namespace {

using namespace std::chrono_literals;

constexpr Micros lead = 3s;  // A message is received a little before its transaction begins,
constexpr Micros lag = 3s;   // and the survivor commits a little after the deadlock.
constexpr Micros max_disorder = 1min;

/// The last block has no next one to say when it ends.
Micros end_of(const Survey& survey, const TimedBlock& last, const Rules& rules) {
  InputReader reader(survey.name(), rules);
  survey.prime(reader, *last.block);
  survey.read_lines(*last.block, [&](std::string_view text, std::size_t number) {
    constexpr std::size_t last_lines = 200;
    if (number + last_lines >= last.block->first_line + last.block->lines)
      reader.feed(text, number);
  });
  const std::vector<AppLog> logs = reader.finish().logs;
  const Micros time =
      logs.empty() ? last.time : logs.front().events.back().time.value_or(last.time);
  return std::max(last.time, time + (time < 24h ? std::chrono::floor<std::chrono::days>(last.time)
                                                : Micros{})) +
         lag;
}

}  // namespace

std::uint64_t weight_of(const Block& block) {
  constexpr std::size_t per_line = 300;
  return block.size + (per_line * block.lines);
}

void TimeIndex::add(const Survey& survey, const std::vector<std::size_t>& positions,
                    bool of_the_server) {
  const std::size_t first = segments.size();
  ++next_serial_;
  for (const std::size_t position : positions) {
    const Block& block = survey.blocks()[position];
    weight_ += reading::weight_of(block);
    if (segments.size() == first) segments.push_back({&survey});
    const Micros latest =
        segments.back().blocks.empty() ? Micros{} : segments.back().blocks.back().time;
    Micros time = block.time.value_or(latest);
    const bool dated = block.time ? time >= 24h : segments.back().dated;
    if (!dated && block.time && !segments.back().dated)
      time += std::chrono::round<std::chrono::days>(latest - time);
    if (segments.back().timed && time < latest - max_disorder) {
      // Another file was appended, somewhere in the block before.
      segments.push_back(
          {&survey, {{segments.back().blocks.back().block, time - 1h, next_serial_ - 1}}});
    } else if (segments.back().timed) {
      time = std::max(time, latest);
    } else {
      for (TimedBlock& timed : segments.back().blocks) timed.time = time;
    }
    segments.back().timed |= block.time.has_value();
    segments.back().dated = dated;
    segments.back().blocks.push_back({&block, time, next_serial_++});
  }
  for (Segment& segment : std::span(segments).subspan(first)) {
    segment.of_the_server = of_the_server;
    const bool is_last = &segment == &segments.back();
    segment.end =
        is_last ? end_of(survey, segment.blocks.back(), rules_) : segment.blocks.back().time + 1h;
  }
}

BlockIds TimeIndex::all() const {
  BlockIds ids;
  for (std::size_t segment = 0; segment < segments.size(); ++segment) {
    for (std::size_t position = 0; position < segments[segment].blocks.size(); ++position)
      ids.emplace_hint(ids.end(), segment, position);
  }
  return ids;
}

BlockIds TimeIndex::during(std::size_t segment, const Span& span) const {
  const std::vector<TimedBlock>& blocks = segments[segment].blocks;
  if (!segments[segment].timed || span.from > segments[segment].end) return {};
  auto timed = std::ranges::lower_bound(blocks, span.from, {}, &TimedBlock::time);
  if (timed != blocks.begin()) --timed;
  BlockIds found;
  for (; timed != blocks.end() && timed->time <= span.to; ++timed)
    found.emplace(segment, timed - blocks.begin());
  return found;
}

BlockIds TimeIndex::around(const Report& report) const {
  BlockIds found;
  for (std::size_t segment = 0; segment < segments.size(); ++segment) {
    for (const Span& offsets : segments[segment].offsets)
      found.merge(around(report, segment, offsets));
  }
  return found;
}

BlockIds TimeIndex::around(const Report& report, std::size_t segment, const Span& offsets) const {
  constexpr std::uint64_t longest = 3600;
  if (!report.time) return {};
  std::uint64_t active = 0;
  for (const Transaction& transaction : report.transactions)
    active = std::max(active, std::min(transaction.active_seconds.value_or(0), longest));
  const Micros time = report.time->instant();
  const bool exact = segments[segment].of_the_server;
  return during(segment, {time + offsets.from - std::chrono::seconds(active) - (exact ? 1s : lead),
                          time + offsets.to + (exact ? 1s + report.time->resolution : lag)});
}

BlockIds TimeIndex::around(BlockId id) const {
  const std::vector<TimedBlock>& blocks = segments[id.first].blocks;
  const std::size_t next = std::min(id.second + 1, blocks.size() - 1);
  BlockIds found = during(id.first, {at(id).time - lead, blocks[next].time + lag});
  found.insert({id, {id.first, id.second - std::min<std::size_t>(id.second, 1)}, {id.first, next}});
  return found;
}

BlockIds TimeIndex::during_in_any_zone(const Span& span) const {
  BlockIds found;
  for (std::size_t segment = 0; segment < segments.size(); ++segment) {
    const Segment& log = segments[segment];
    const Micros middle = (span.from + span.to) / 2;
    const Micros zone = nearest_zone(
        std::clamp(middle, log.blocks[0].time, std::max(log.end, log.blocks[0].time)) - middle);
    if (abs(zone) <= 26h) found.merge(during(segment, {span.from + zone, span.to + zone}));
  }
  return found;
}

BlockIds TimeIndex::before_wait(BlockId id) const {
  constexpr Micros usual_timeout_and_more = 2min;
  const Segment& log = segments[id.first];
  const Micros end = id.second + 1 < log.blocks.size() ? log.blocks[id.second + 1].time : log.end;
  return during_in_any_zone({at(id).time - usual_timeout_and_more, end + lag});
}

std::uint64_t TimeIndex::weight_of(const BlockIds& blocks) const {
  std::uint64_t weight = 0;
  for (const BlockId& id : blocks) weight += reading::weight_of(*at(id).block);
  return weight;
}

}  // namespace unknot::reading
