#include "reports/text/parts.hpp"

#include <fmt/core.h>

#include <utility>

#include "model/text.hpp"
#include "reports/phrases.hpp"
#include "reports/places.hpp"
#include "reports/renderers.hpp"

namespace unknot::reports {
namespace {

void add_cycle(Page& page, const Deadlock& deadlock) {
  if (deadlock.edges.empty()) return;
  const auto name_of_party = [&](int number) {
    const auto party = std::ranges::find(deadlock.parties, number, &Party::number);
    const std::string name = party != deadlock.parties.end() ? code_name_of(*party) : "";
    return fmt::format("T{}{}", number, name.empty() ? "" : " (" + name + ")");
  };
  std::string chain = name_of_party(deadlock.edges.front().from);
  for (const Edge& edge : deadlock.edges) {
    chain += fmt::format(
        " --{} for {}--> {}", edge.queued ? "queues" : "waits",
        deadlock.label_awaited_by(edge.from),
        &edge == &deadlock.edges.back() ? fmt::format("T{}", edge.to) : name_of_party(edge.to));
  }
  page.entry("cycle", chain);
}

void add_identity(Page& page, const Deadlock& deadlock, const Party& party,
                  const std::string& label) {
  TextRow facts = identity_of(deadlock, party);

  if (party.hidden) {
    page.entry(label, join(facts, ", "));
    return;
  }
  const Transaction& printed = *deadlock.report.find(party.number);
  if (!printed.user.empty()) facts.push_back(account_of(printed));
  if (printed.lock_structs) facts.push_back(counted(printed.undo_entries, "row") + " changed");
  page.entry(label, join(facts, ", "), {printed.source});
}

void add_parties(Page& page, const Deadlock& deadlock, bool with_identity) {
  constexpr std::size_t statement_bytes = 300;
  for (const Party& party : deadlock.parties) {
    const std::string label = fmt::format("T{}", party.number);
    const std::string statement = squeezed(deadlock.statement_of(party));
    if (with_identity) add_identity(page, deadlock, party, label);
    if (statement.empty()) continue;
    page.entry(with_identity ? "" : label,
               page.style().verbose ? statement : shortened(statement, statement_bytes));
  }
}

struct Timeline {
  std::vector<const TimelineEntry*> entries;
  TextRow times;
  TextRow cells;
};

Timeline timeline_of(const Page& page, const Deadlock& deadlock) {
  Timeline timeline;
  std::size_t action_width = 0;
  const bool has_fractions =
      std::ranges::any_of(deadlock.story.timeline, [](const TimelineEntry& entry) {
        return entry.time && *entry.time % std::chrono::seconds(1) != Micros{};
      });
  for (const TimelineEntry& entry : deadlock.story.timeline) {
    if (!entry.essential && !page.style().verbose) continue;
    timeline.entries.push_back(&entry);
    timeline.times.push_back(entry.time ? format_time(*entry.time, has_fractions ? 3 : 0).substr(11)
                                        : "");
    action_width = std::max(action_width, display_width(entry.action));
  }
  for (const TimelineEntry* entry : timeline.entries) {
    timeline.cells.push_back(fmt::format("{}  {:8}  {}", padded(entry->action, action_width),
                                         entry->result, cite(entry->source, page.style())));
  }
  return timeline;
}

/// A column for each party. Empty if that is wider than the page.
std::vector<TextRow> in_lanes(const Page& page, const Deadlock& deadlock,
                              const Timeline& timeline) {
  const std::size_t lanes = deadlock.parties.size();
  std::vector<TextRow> rows;
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    TextRow identity = identity_of(deadlock, deadlock.parties[lane]);
    identity[0].insert(0, fmt::format("T{}  ", deadlock.parties[lane].number));
    rows.resize(std::max(rows.size(), identity.size()), TextRow(lanes + 1));
    for (std::size_t i = 0; i < identity.size(); ++i) rows[i][lane + 1] = identity[i];
  }
  rows[0][0] = "timeline";
  for (std::size_t i = 0; i < timeline.entries.size(); ++i) {
    const auto party =
        std::ranges::find(deadlock.parties, timeline.entries[i]->transaction, &Party::number);
    TextRow& row = rows.emplace_back(lanes + 1);
    row[0] = timeline.times[i];
    row[static_cast<std::size_t>(party - deadlock.parties.begin()) + 1] = timeline.cells[i];
  }
  std::size_t width = std::max(Page::margin - 2, timeline.times[0].size());
  for (std::size_t lane = 1; lane <= lanes; ++lane) {
    const auto width_in = [&](const TextRow& row) { return display_width(row[lane]); };
    width += 2 + width_in(*std::ranges::max_element(rows, {}, width_in));
  }
  return width <= page.style().width ? rows : std::vector<TextRow>();
}

std::vector<TextRow> in_one_column(const Timeline& timeline) {
  std::vector<TextRow> rows{{"timeline"}};
  for (std::size_t i = 0; i < timeline.entries.size(); ++i) {
    rows.push_back({timeline.times[i], fmt::format("T{}", timeline.entries[i]->transaction),
                    timeline.cells[i]});
  }
  return rows;
}

void add_sides(Page& page, const Deadlock& deadlock) {
  const Timeline timeline = timeline_of(page, deadlock);
  const std::vector<TextRow> lanes =
      timeline.entries.empty() ? std::vector<TextRow>() : in_lanes(page, deadlock, timeline);
  add_parties(page, deadlock, lanes.empty());
  page.gap();
  if (timeline.entries.empty()) return;
  page.table(lanes.empty() ? in_one_column(timeline) : lanes);
  if (page.style().verbose) return;
  const std::size_t hidden = deadlock.story.timeline.size() - timeline.entries.size();
  page.entry("",
             fmt::format(
                 "(Times are when each was sent. The match to the log is inferred; -v says how{}.)",
                 hidden == 0 ? "" : ", and shows " + counted(hidden, "more statement")));
}

void add_deliveries(Page& page, const Party& party) {
  if (!party.link || party.link->deliveries.size() < 2) return;
  for (const Delivery& delivery : party.link->deliveries) {
    page.entry(
        fmt::format("T{} msg", party.number),
        fmt::format("{} {}{}", delivery.time ? format_time(*delivery.time, 3).substr(11) : "",
                    name_of(delivery.outcome),
                    delivery.trace.empty() ? "" : ", trace " + delivery.trace.text()),
        {delivery.source});
  }
}

}  // namespace

void add_deadlock(Page& page, const Deadlock& deadlock) {
  const Story& story = deadlock.story;
  page.heading(fmt::format("deadlock[{}]", name_of(deadlock.pattern)), story.headline);
  page.note(place_of(deadlock.report));
  page.gap();
  add_cycle(page, deadlock);
  std::string_view label = "where";
  for (const Target& target : story.targets)
    page.entry(std::exchange(label, ""), fmt::format("{}: {}", target.label, target.description));
  add_sides(page, deadlock);
  page.gap();
  label = "code";
  for (const std::string& place : places_of(deadlock)) page.entry(std::exchange(label, ""), place);
  page.gap();
  page.entry("cause",
             fmt::format("({}) {}", name_of(story.root_cause.basis), story.root_cause.text));
  if (story.shared_keys.size() > story.targets.size())
    page.entry("", "all the keys that they share: " + join(story.shared_keys, "; "));
  for (const Cause& cause : story.causes) {
    page.entry("also", fmt::format("({}) {}", name_of(cause.claim.basis), cause.claim.text),
               cause.claim.sources);
  }
  page.gap();
  for (const Claim& claim : story.claims) {
    if (!claim.is_detail || page.style().verbose)
      page.entry(name_of(claim.basis), claim.text, claim.sources);
  }
  for (const Party& party : deadlock.parties) {
    if (page.style().verbose) add_deliveries(page, party);
  }
}

std::string deadlock_as_text(const Deadlock& deadlock, std::size_t /*position*/,
                             const Style& style) {
  Page page(style);
  add_deadlock(page, deadlock);
  TextRow facts{"fingerprint " + deadlock.fingerprint};
  if (deadlock.in_baseline) facts.emplace_back(novelty_of(deadlock.in_baseline));
  page.gap();
  page.entry("group", join(facts, "; "));
  return page.finish() + "\n";
}

}  // namespace unknot::reports
