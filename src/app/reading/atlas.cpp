#include "app/reading/atlas.hpp"

#include <utility>

#include "model/text.hpp"

namespace unknot::app {
namespace {

using namespace std::chrono_literals;

constexpr Micros lead = 3s;  // A message is received a little before its transaction begins,
constexpr Micros lag = 3s;   // and the survivor commits a little after the deadlock.
constexpr Micros max_disorder = 1min;

Micros whole_days(Micros difference) {
  return std::chrono::round<std::chrono::days>(difference);
}

/// The last block has no next one to say when it ends.
Micros end_of(const parsers::Survey& survey, const Page& last, const parsers::Rules& rules) {
  parsers::InputReader reader(survey.name(), rules);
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

std::uint64_t weight_of(const parsers::Block& block) {
  constexpr std::size_t per_line = 300;
  return block.size + (per_line * block.lines);
}

void Atlas::add(const parsers::Survey& survey, const std::vector<bool>& only_server,
                bool of_the_server) {
  const std::size_t first = segments.size();
  for (std::size_t i = 0; i < survey.blocks().size(); ++i) {
    if (only_server[i]) continue;
    const parsers::Block& block = survey.blocks()[i];
    if (segments.size() == first) segments.push_back({&survey});
    const Micros latest =
        segments.back().pages.empty() ? Micros{} : segments.back().pages.back().time;
    Micros time = block.time.value_or(latest);
    const bool dated = block.time ? time >= 24h : segments.back().dated;
    if (!dated && block.time && !segments.back().dated) time += whole_days(latest - time);
    if (segments.back().timed && time < latest - max_disorder) {
      // Another file was appended, somewhere in the block before.
      segments.push_back({&survey, {{segments.back().pages.back().block, time - 1h}}});
    } else if (segments.back().timed) {
      time = std::max(time, latest);
    } else {
      for (Page& page : segments.back().pages) page.time = time;
    }
    segments.back().timed |= block.time.has_value();
    segments.back().dated = dated;
    segments.back().pages.push_back({&block, time});
  }
  for (Segment& segment : std::span(segments).subspan(first)) {
    segment.of_the_server = of_the_server;
    const bool is_last = &segment == &segments.back();
    segment.end =
        is_last ? end_of(survey, segment.pages.back(), rules_) : segment.pages.back().time + 1h;
  }
}

Pages Atlas::during(std::size_t segment, const Span& span) const {
  const std::vector<Page>& pages = segments[segment].pages;
  if (!segments[segment].timed || span.from > segments[segment].end) return {};
  auto page = std::ranges::lower_bound(pages, span.from, {}, &Page::time);
  if (page != pages.begin()) --page;
  Pages found;
  for (; page != pages.end() && page->time <= span.to; ++page)
    found.emplace(segment, page - pages.begin());
  return found;
}

Pages Atlas::around(const Report& report) const {
  Pages found;
  for (std::size_t segment = 0; segment < segments.size(); ++segment) {
    for (const Span& offsets : segments[segment].offsets)
      found.merge(around(report, segment, offsets));
  }
  return found;
}

Pages Atlas::around(const Report& report, std::size_t segment, const Span& offsets) const {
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

Pages Atlas::around(PageId page) const {
  const std::vector<Page>& pages = segments[page.first].pages;
  const std::size_t next = std::min(page.second + 1, pages.size() - 1);
  Pages found = during(page.first, {at(page).time - lead, pages[next].time + lag});
  found.insert({page,
                {page.first, page.second - std::min<std::size_t>(page.second, 1)},
                {page.first, next}});
  return found;
}

Pages Atlas::during_in_any_zone(const Span& span) const {
  Pages found;
  for (std::size_t segment = 0; segment < segments.size(); ++segment) {
    const Segment& log = segments[segment];
    const Micros middle = (span.from + span.to) / 2;
    const Micros zone = nearest_zone(
        std::clamp(middle, log.pages[0].time, std::max(log.end, log.pages[0].time)) - middle);
    if (abs(zone) <= 26h) found.merge(during(segment, {span.from + zone, span.to + zone}));
  }
  return found;
}

Pages Atlas::before_wait(PageId page) const {
  constexpr Micros usual_timeout_and_more = 2min;
  const Segment& log = segments[page.first];
  const Micros end = page.second + 1 < log.pages.size() ? log.pages[page.second + 1].time : log.end;
  return during_in_any_zone({at(page).time - usual_timeout_and_more, end + lag});
}

std::uint64_t Atlas::weight_of(const Pages& pages) const {
  std::uint64_t weight = 0;
  for (const PageId& id : pages) weight += app::weight_of(*at(id).block);
  return weight;
}

void Atlas::Excerpt::read(const Pages& wanted) {
  Pages missing = wanted;
  std::erase_if(missing, [this](const PageId& id) { return pages_.contains(id); });
  // The block in which one segment ends and the next begins is read for only one of them.
  std::erase_if(missing, [&](const PageId& id) {
    if (id.first == 0 || id.second != 0) return false;
    const PageId twin{id.first - 1, atlas_.segments[id.first - 1].pages.size() - 1};
    return atlas_.at(twin).block == atlas_.at(id).block &&
           (wanted.contains(twin) || pages_.contains(twin));
  });
  for (auto first = missing.begin(); first != missing.end();) {
    std::size_t count = 0;
    auto last = first;
    for (; last != missing.end() && *last == PageId(first->first, first->second + count); ++last)
      ++count;
    read_run(*first, count);
    first = last;
  }
  pages_.insert(wanted.begin(), wanted.end());
}

void Atlas::Excerpt::read_run(PageId first, std::size_t count) {
  const Segment& segment = atlas_.segments[first.first];
  parsers::InputReader reader(segment.survey->name(), atlas_.rules_);
  const auto pages = std::span(segment.pages).subspan(first.second, count);
  segment.survey->prime(reader, *pages.front().block);
  std::vector<AppLog>& logs = runs_[first];
  for (const Page& page : pages) {
    segment.survey->read_lines(
        *page.block, [&](std::string_view text, std::size_t number) { reader.feed(text, number); });
    for (AppLog& part : reader.take().logs) parsers::join_part(logs, std::move(part));
    // With some to spare for the runs that follow, since fresh memory is slow to come by.
    if (&page == pages.data() && logs.size() == 1)
      logs[0].events.reserve(logs[0].events.size() * count * 5 / 4);
  }
  for (AppLog& part : reader.finish().logs) parsers::join_part(logs, std::move(part));

  std::erase_if(logs, [](const AppLog& log) { return log.is_timeless(); });  // The corpus has it.
  for (AppLog& log : logs) {
    if (log.dated) continue;
    const Micros days =
        whole_days(atlas_.at(first).time - log.events.front().time.value_or(Micros{}));
    for (Event& event : log.events) event.time = event.time.value_or(Micros{}) + days;
  }
}

void Atlas::Excerpt::absorb(Excerpt other) {
  for (auto& [first, logs] : other.runs_) {
    const std::vector<Page>& all = atlas_.segments[first.first].pages;
    const auto page_of = [&, segment = first.first](const Event& event) {
      const auto after = std::ranges::upper_bound(
          all, event.source.line, {}, [](const Page& page) { return page.block->first_line; });
      return PageId(segment, std::max<std::ptrdiff_t>(after - all.begin(), 1) - 1);
    };
    for (AppLog& log : logs) {
      std::erase_if(log.events,
                    [&](const Event& event) { return pages_.contains(page_of(event)); });
      if (!log.events.empty()) runs_[page_of(log.events.front())].push_back(std::move(log));
    }
  }
  pages_.merge(other.pages_);
}

std::size_t Atlas::Excerpt::events() const {
  std::size_t count = 0;
  for_each_log([&](const AppLog& log) { count += log.events.size(); });
  return count;
}

void Atlas::Excerpt::for_each_log(const std::function<void(const AppLog&)>& visit) const {
  for (const auto& run : runs_) std::ranges::for_each(run.second, visit);
}

std::vector<AppLog> Atlas::Excerpt::finish() {
  std::vector<AppLog> all;
  std::optional<PageId> previous;
  const auto has_gap = [this](std::optional<PageId> from, PageId to) {
    return from && from->first == to.first &&
           std::cmp_less(std::distance(pages_.find(*from), pages_.find(to)),
                         to.second - from->second);
  };
  for (auto& [first, logs] : runs_) {
    // Pages that have no events may lie between two runs.
    const bool after_a_gap = first.second == 0 ||
                             !pages_.contains({first.first, first.second - 1}) ||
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

}  // namespace unknot::app
