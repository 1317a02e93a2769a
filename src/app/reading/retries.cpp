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

/// The messages that deadlocked, by id.
std::map<std::string, Failed> failed_in(const Atlas::Excerpt& excerpt) {
  std::map<std::string, Failed> failed;
  std::vector<const Event*> deliveries;
  excerpt.for_each_log([&](const AppLog& log) {
    std::unordered_map<std::string_view, const Message*> in_hand;
    for (const Event& event : log.events) {
      if (event.kind == EventKind::received && event.message) {
        in_hand[event.thread] = event.message.get();
        deliveries.push_back(&event);
      } else if (event.kind == EventKind::deadlock) {
        if (const Message* message = std::exchange(in_hand[event.thread], nullptr))
          ++failed.try_emplace(message->id, Failed{spelling_of(*message)}).first->second.failures;
      }
    }
  });
  for (const Event* delivery : deliveries) {
    const auto found = failed.find(delivery->message->id);
    if (found == failed.end()) continue;
    ++found->second.deliveries;
    found->second.last_delivery = delivery->source;
  }
  return failed;
}

Unsettled unsettled_in(const Atlas::Excerpt& excerpt) {
  Unsettled unsettled;
  for (const auto& [id, message] : failed_in(excerpt)) {
    if (message.deliveries > message.failures) {
      unsettled.redeliveries.push_back(message.last_delivery);
    } else if (message.spelling.size() >= io::Needles::shortest) {
      unsettled.needles.push_back(message.spelling);
    }
  }
  return unsettled;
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

/// A page on which a message comes again, and those that show how that delivery ended.
Pages delivery_from(const Atlas& atlas, PageId id) {
  constexpr std::chrono::milliseconds handling{250};
  const PageId next{id.first, std::min(id.second + 1, atlas.segments[id.first].pages.size() - 1)};
  Pages pages = atlas.during(id.first, {atlas.at(next).time, atlas.at(next).time + handling});
  pages.insert({id, next});
  return pages;
}

/// The pages that are still to be read to see how `deliveries` ended.
Pages endings_of(const std::vector<Source>& deliveries, const Atlas& atlas, const Pages& read) {
  Pages endings;
  for (const PageId& id : read) {
    const parsers::Block& block = *atlas.at(id).block;
    const auto is_here = [&](const Source& source) {
      return source.line >= block.first_line && source.line < block.first_line + block.lines &&
             source.file == atlas.segments[id.first].survey->name();
    };
    if (std::ranges::any_of(deliveries, is_here)) endings.merge(delivery_from(atlas, id));
  }
  std::erase_if(endings, [&](const PageId& id) { return read.contains(id); });
  return endings;
}

}  // namespace

bool follow_retries(const Atlas& atlas, Atlas::Excerpt& excerpt, std::uint64_t budget,
                    std::uint64_t& allowance) {
  constexpr int max_rounds = 16;  // RocketMQ tries as often.
  std::set<std::string> not_found;
  for (int round = 0; round < max_rounds; ++round) {
    Unsettled unsettled = unsettled_in(excerpt);
    std::vector<std::string>& sought = unsettled.needles;
    Pages hits = endings_of(unsettled.redeliveries, atlas, excerpt.pages());
    std::erase_if(sought, [&](const std::string& needle) { return not_found.contains(needle); });
    if (sought.empty() && hits.empty()) return true;
    if (atlas.weight_of(hits) > budget) return false;
    const io::Needles needles(sought);
    std::set<std::string> missing(sought.begin(), sought.end());
    bool whole = true;
    const auto ahead =
        sought.empty() ? std::vector<PageId>() : pages_ahead(atlas, excerpt.pages(), allowance);
    for (const PageId& id : ahead) {
      const parsers::Block& block = *atlas.at(id).block;
      whole = block.size <= allowance && atlas.weight_of(hits) < budget;
      if (missing.empty() || !whole) break;
      allowance -= block.size;
      atlas.segments[id.first].survey->search(block, needles, [&](std::size_t needle) {
        if (missing.erase(sought[needle]) > 0) hits.merge(delivery_from(atlas, id));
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
