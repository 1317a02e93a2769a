#include "reading/retries.hpp"

#include <map>
#include <utility>

namespace unknot::reading {
namespace {

/// The text by which a log line names a message.
std::string spelling_of(const Message& message) {
  const std::size_t offset = message.id.rfind('@');
  return message.broker == "kafka" && offset != std::string::npos
             ? "offset = " + message.id.substr(offset + 1)
             : message.id;
}

struct Unsettled {
  std::vector<std::string> needles;  ///< The messages of which every delivery has deadlocked.
  std::vector<Source> redeliveries;  ///< The last of each of the others, whose end may be unread.
};

struct Failed {
  std::string spelling;
  int failures = 0;
  int deliveries = 0;
  Source last_delivery{};
};

/// The messages that deadlocked, by the hash of their ids.
std::map<std::uint64_t, Failed> failed_in(const Excerpt& excerpt) {
  std::map<std::uint64_t, Failed> failed;
  for (const auto& [run, landmarks] : excerpt.landmarks()) {
    std::map<std::uint64_t, const Landmark*> in_hand;
    for (const Landmark& mark : landmarks) {
      const bool is_error = mark.message == nullptr;
      const Landmark* last = std::exchange(in_hand[mark.writer], is_error ? nullptr : &mark);
      if (is_error && last != nullptr)
        ++failed.try_emplace(last->id, Failed{spelling_of(*last->message)}).first->second.failures;
    }
  }
  for (const auto& [run, landmarks] : excerpt.landmarks()) {
    for (const Landmark& mark : landmarks) {
      const auto found = mark.message == nullptr ? failed.end() : failed.find(mark.id);
      if (found == failed.end()) continue;
      ++found->second.deliveries;
      found->second.last_delivery = mark.source;
    }
  }
  return failed;
}

Unsettled unsettled_in(const std::map<std::uint64_t, Failed>& failed,
                       const std::map<std::uint64_t, Failed>& followed) {
  Unsettled unsettled;
  for (const auto& [id, message] : failed) {
    if (!followed.contains(id)) continue;
    if (message.deliveries > message.failures) {
      unsettled.redeliveries.push_back(message.last_delivery);
    } else if (message.spelling.size() >= io::Needles::shortest) {
      unsettled.needles.push_back(message.spelling);
    }
  }
  return unsettled;
}

/// The blocks that have not been read and are not earlier than all that have, the soonest first.
std::vector<BlockId> blocks_ahead(const TimeIndex& index, const BlockIds& read,
                                  std::uint64_t allowance) {
  const auto on_common_clock = [&](BlockId id) {
    const std::vector<Span>& offsets = index.segments[id.first].offsets;
    return index.at(id).time - (offsets.empty() ? Micros{} : offsets.front().from);
  };
  const Micros start = on_common_clock(*std::ranges::min_element(read, {}, on_common_clock));
  std::vector<BlockId> ahead;
  for (std::size_t id = 0; id < index.segments.size(); ++id) {
    const std::vector<TimedBlock>& blocks = index.segments[id].blocks;
    const Micros own_start = start + blocks.front().time - on_common_clock({id, 0});
    auto position = static_cast<std::size_t>(
        std::ranges::lower_bound(blocks, own_start, {}, &TimedBlock::time) - blocks.begin());
    std::uint64_t bytes = 0;
    for (position -= std::min<std::size_t>(position, 1);
         position < blocks.size() && bytes <= allowance; ++position) {
      if (read.contains({id, position})) continue;
      ahead.emplace_back(id, position);
      bytes += blocks[position].block->size;
    }
  }
  std::ranges::stable_sort(ahead, {}, on_common_clock);
  return ahead;
}

/// A block on which a message comes again, and those that show how that delivery ended.
BlockIds delivery_from(const TimeIndex& index, BlockId id) {
  constexpr std::chrono::milliseconds handling{250};
  const BlockId next{id.first, std::min(id.second + 1, index.segments[id.first].blocks.size() - 1)};
  BlockIds blocks = index.during(id.first, {index.at(next).time, index.at(next).time + handling});
  blocks.insert({id, next});
  return blocks;
}

/// The blocks that are still to be read to see how `deliveries` ended.
BlockIds endings_of(const std::vector<Source>& deliveries, const TimeIndex& index,
                    const BlockIds& read) {
  BlockIds endings;
  for (const BlockId& id : read) {
    const Block& block = *index.at(id).block;
    const auto is_here = [&](const Source& source) {
      return source.line >= block.first_line && source.line < block.first_line + block.lines &&
             source.file == index.segments[id.first].survey->name();
    };
    if (std::ranges::any_of(deliveries, is_here)) endings.merge(delivery_from(index, id));
  }
  std::erase_if(endings, [&](const BlockId& id) { return read.contains(id); });
  return endings;
}

}  // namespace

bool follow_retries(const TimeIndex& index, Excerpt& excerpt, std::uint64_t budget,
                    std::uint64_t& allowance) {
  constexpr int max_rounds = 16;  // RocketMQ tries as often.
  // The blocks of a retry may have other victims. Those have windows of their own.
  const std::map<std::uint64_t, Failed> followed = failed_in(excerpt);
  std::set<std::string> not_found;
  for (int round = 0; round < max_rounds; ++round) {
    Unsettled unsettled = unsettled_in(round == 0 ? followed : failed_in(excerpt), followed);
    std::vector<std::string>& sought = unsettled.needles;
    BlockIds hits = endings_of(unsettled.redeliveries, index, excerpt.blocks());
    std::erase_if(sought, [&](const std::string& needle) { return not_found.contains(needle); });
    if (sought.empty() && hits.empty()) return true;
    if (index.weight_of(hits) > budget) return false;
    const io::Needles needles(sought);
    std::set<std::string> missing(sought.begin(), sought.end());
    bool whole = true;
    const auto ahead =
        sought.empty() ? std::vector<BlockId>() : blocks_ahead(index, excerpt.blocks(), allowance);
    for (const BlockId& id : ahead) {
      const Block& block = *index.at(id).block;
      whole = block.size <= allowance && index.weight_of(hits) < budget;
      if (missing.empty() || !whole) break;
      allowance -= block.size;
      index.segments[id.first].survey->search(block, needles, [&](std::size_t needle) {
        if (missing.erase(sought[needle]) > 0) hits.merge(delivery_from(index, id));
      });
    }
    excerpt.read(hits);
    budget -= std::min(budget, index.weight_of(hits));
    if (!whole && !missing.empty()) return false;
    not_found.merge(missing);
  }
  return true;
}

}  // namespace unknot::reading
