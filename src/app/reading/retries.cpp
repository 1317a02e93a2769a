#include "app/reading/retries.hpp"

#include <unordered_map>
#include <utility>

namespace unknot::app {
namespace {

/// The text by which a log line names a message.
std::string spelling_of(const Message& message) {
  const std::size_t offset = message.id.rfind('@');
  return message.broker == "kafka" && offset != std::string::npos
             ? "offset = " + message.id.substr(offset + 1)
             : message.id;
}

/// The messages of which every delivery so far has deadlocked.
std::vector<std::string> unsettled_in(const Atlas::Excerpt& excerpt) {
  std::map<std::string, int> failures;
  std::unordered_map<std::string_view, int> deliveries;
  std::map<std::string, std::string> spellings;
  excerpt.for_each_log([&](const AppLog& log) {
    std::unordered_map<std::string_view, const Message*> in_hand;
    for (const Event& event : log.events) {
      if (event.kind == EventKind::received && event.message) {
        in_hand[event.thread] = &*event.message;
        ++deliveries[event.message->id];
      } else if (event.kind == EventKind::deadlock) {
        const Message* message = std::exchange(in_hand[event.thread], nullptr);
        if (message == nullptr) continue;
        ++failures[message->id];
        spellings[message->id] = spelling_of(*message);
      }
    }
  });
  std::vector<std::string> needles;
  for (const auto& [id, spelling] : spellings) {
    if (deliveries[id] <= failures[id] && spelling.size() >= io::Needles::shortest)
      needles.push_back(spelling);
  }
  return needles;
}

/// The pages that have not been read and are not earlier than all that have, the soonest first.
std::vector<PageId> pages_ahead(const Atlas& atlas, const Pages& read, std::uint64_t allowance) {
  const auto on_common_clock = [&](PageId id) {
    const std::vector<Span>& offsets = atlas.segments[id.first].offsets;
    return atlas.at(id).time - (offsets.empty() ? Micros{} : offsets.front().from);
  };
  const Micros start = on_common_clock(*std::ranges::min_element(read, {}, on_common_clock));
  std::vector<PageId> ahead;
  for (std::size_t id = 0; id < atlas.segments.size(); ++id) {
    const std::vector<Page>& pages = atlas.segments[id].pages;
    const Micros own_start = start + pages.front().time - on_common_clock({id, 0});
    auto page = static_cast<std::size_t>(
        std::ranges::lower_bound(pages, own_start, {}, &Page::time) - pages.begin());
    std::uint64_t bytes = 0;
    for (page -= std::min<std::size_t>(page, 1); page < pages.size() && bytes <= allowance;
         ++page) {
      if (read.contains({id, page})) continue;
      ahead.emplace_back(id, page);
      bytes += pages[page].block->size;
    }
  }
  std::ranges::stable_sort(ahead, {}, on_common_clock);
  return ahead;
}

}  // namespace

bool follow_retries(const Atlas& atlas, Atlas::Excerpt& excerpt, std::uint64_t budget,
                    std::uint64_t& allowance) {
  constexpr int max_rounds = 16;  // RocketMQ tries as often.
  std::set<std::string> not_found;
  for (int round = 0; round < max_rounds; ++round) {
    std::vector<std::string> sought = unsettled_in(excerpt);
    std::erase_if(sought, [&](const std::string& needle) { return not_found.contains(needle); });
    if (sought.empty()) return true;
    const io::Needles needles(sought);
    std::set<std::string> missing(sought.begin(), sought.end());
    Pages hits;
    bool whole = true;
    for (const PageId& id : pages_ahead(atlas, excerpt.pages(), allowance)) {
      const parsers::Block& block = *atlas.at(id).block;
      whole = block.size <= allowance && atlas.weight_of(hits) < budget;
      if (missing.empty() || !whole) break;
      allowance -= block.size;
      atlas.segments[id.first].survey->search(block, needles, [&](std::size_t needle) {
        // With the next page, for how the delivery ended.
        if (missing.erase(sought[needle]) > 0)
          hits.insert(
              {id, {id.first, std::min(id.second + 1, atlas.segments[id.first].pages.size() - 1)}});
      });
    }
    excerpt.read(hits);
    budget -= std::min(budget, atlas.weight_of(hits));
    if (!whole && !missing.empty()) return false;
    not_found.merge(missing);
  }
  return true;
}

}  // namespace unknot::app
