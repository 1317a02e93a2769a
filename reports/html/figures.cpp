#include "reports/html/figures.hpp"

#include <fmt/core.h>

#include <complex>
#include <map>
#include <numbers>

#include "model/text.hpp"
#include "reports/phrases.hpp"

namespace unknot::reports::html {
namespace {

using Point = std::complex<double>;

constexpr double node_radius = 32;

std::string rounded(double number) {
  return fmt::format("{:.1f}", number);
}

std::string coordinates(Point point) {
  return rounded(point.real()) + "," + rounded(point.imag());
}

Html text_at(std::string_view name, Point point, const std::string& text) {
  return tag(name, text, {{"x", rounded(point.real())}, {"y", rounded(point.imag())}});
}

Point towards(Point from, Point to, double distance) {
  return from + std::polar(distance, std::arg(to - from));
}

/// The side to which an edge bows: its left in a pair, so that the two do not meet, and outwards in
/// a ring, whose centre is the origin.
Point side_of(Point from, Point to, bool pair) {
  const Point left = std::polar(1.0, std::arg(to - from) - (std::numbers::pi / 2));
  return pair || std::abs(from + to + left) > std::abs(from + to) ? left : -left;
}

Html arrow(const Deadlock& deadlock, const Edge& edge, Point from, Point to) {
  const bool logged = edge.basis == Basis::logged;
  const bool pair = deadlock.parties.size() == 2;
  const Point side = side_of(from, to, pair);
  const Point bend = ((from + to) / 2.0) + (side * (pair ? 70.0 : 36.0));

  const Point start = towards(from, bend, node_radius + 2);
  const Point tip = towards(to, bend, node_radius + 3);
  const Point base = towards(tip, bend, 12);
  const Point wing = (tip - base) * Point(0, 0.45);
  // A label is wider than it is tall, so it needs more room beside an edge than above one.
  const Point middle =
      ((start + tip) / 4.0) + (bend / 2.0) + Point(side.real() * 58, side.imag() * 26);
  const std::string label = fmt::format("{} for {}", edge.queued ? "queues" : "waits",
                                        deadlock.label_awaited_by(edge.from));
  return tag(logged ? "g" : "g.inferred",
             tag("path.edge", {},
                 {{"d", fmt::format("M{} Q{} {}", coordinates(start), coordinates(bend),
                                    coordinates(base))}}) +
                 tag("polygon.head", {},
                     {{"points",
                       join({coordinates(tip), coordinates(base + wing), coordinates(base - wing)},
                            " ")}}) +
                 text_at("text", middle - Point(0, 8), label) +
                 text_at("text", middle + Point(0, 8), fmt::format("({})", name_of(edge.basis))));
}

Html node(const Deadlock& deadlock, const Party& party, Point at) {
  const bool is_victim = deadlock.victim() == party.number;
  const std::string_view unless_victim = party.hidden ? "hidden" : "";
  const std::string role(is_victim ? "victim" : unless_victim);
  return tag(
      role.empty() ? "g" : "g." + role,
      tag("circle", {},
          {{"cx", rounded(at.real())}, {"cy", rounded(at.imag())}, {"r", rounded(node_radius)}}) +
          text_at("text.name", at - Point(0, role.empty() ? 0 : 8),
                  fmt::format("T{}", party.number)) +
          (role.empty() ? Html() : text_at("text", at + Point(0, 10), role)));
}

std::string class_of(const TimelineEntry& entry) {
  if (entry.result == "waits" || entry.result == "deadlock") return entry.result;
  if (!entry.essential) return "minor";
  return entry.result == "ok" ? "took" : "end";
}

/// All that matter, and as many of the others as a reader will take.
std::vector<TimelineEntry> entries_to_show(const Deadlock& deadlock) {
  constexpr std::size_t max_minor = 24;
  std::vector<TimelineEntry> entries;
  std::size_t minor = 0;
  for (const TimelineEntry& entry : deadlock.story.timeline) {
    if (entry.essential || minor++ < max_minor) entries.push_back(entry);
  }
  return entries;
}

/// With no application log there is still an order: each took a lock, and then waited.
std::vector<TimelineEntry> entries_from_report(const Deadlock& deadlock) {
  std::vector<TimelineEntry> entries;
  for (const Edge& edge : deadlock.edges) {
    if (edge.queued) continue;
    entries.push_back({.transaction = edge.to,
                       .action = fmt::format("holds {} ({})", deadlock.label_awaited_by(edge.from),
                                             name_of(edge.basis)),
                       .result = "ok",
                       .essential = true});
  }
  for (const Transaction& transaction : deadlock.report.transactions) {
    entries.push_back({.transaction = transaction.number,
                       .action = "wants " + deadlock.label_awaited_by(transaction.number),
                       .result = deadlock.victim() == transaction.number ? "deadlock" : "waits",
                       .sql = transaction.statement.value_or(""),
                       .essential = true,
                       .source = transaction.source});
  }
  std::ranges::stable_partition(
      entries, [](const TimelineEntry& entry) { return entry.result != "deadlock"; });
  return entries;
}

Html to_scale(const Deadlock& deadlock, const std::vector<TimelineEntry>& entries) {
  if (entries.empty() || !entries.front().time) return {};
  const Micros start = entries.front().time.value_or(Micros{});
  Micros span{1000};
  for (const TimelineEntry& entry : entries)
    span = std::max(span, entry.time.value_or(start) + entry.duration - start);
  const auto percent = [&](Micros part) {
    return rounded(100.0 * static_cast<double>(part.count()) / static_cast<double>(span.count()));
  };
  Html lanes;
  for (const Party& party : deadlock.parties) {
    Html bars;
    for (const TimelineEntry& entry : entries) {
      if (entry.transaction != party.number || entry.result == "not run") continue;
      bars += tag(
          "div." + class_of(entry), {},
          {{"style", fmt::format("left:{}%;width:{}%", percent(entry.time.value_or(start) - start),
                                 percent(entry.duration))},
           {"title", fmt::format("{} {}, {}", entry.action, entry.result,
                                 format_duration(entry.duration))}});
    }
    lanes += tag("div.lane", tag("b", fmt::format("T{}", party.number)) + tag("div.track", bars));
  }
  return lanes +
         tag("div.ends",
             tag("span", format_time(start, 3)) + tag("span", "+" + format_duration(span))) +
         tag("p.faint",
             "Blue takes the lock, striped waits, red is rolled back, and grey is any other "
             "statement.");
}

Html cell_for(const TimelineEntry& entry, const Style& style) {
  const std::string kind = class_of(entry);
  Html content = tag(entry.essential ? "b" : "span", entry.action) + " ";
  if (kind == "waits" || kind == "deadlock") {
    const std::string time = entry.time ? ", " + format_duration(entry.duration) : "";
    content += tag(kind == "waits" ? "span.badge.inferred" : "span.badge.bad", entry.result + time);
  } else if (entry.result == "not run") {
    content += tag("span.badge.unknown", entry.result);
  }
  if (!entry.source.file.empty()) content += tag("span.source", cite(entry.source, style));
  if (entry.essential && kind != "end") content += tag("code", shortened(squeezed(entry.sql), 400));
  return tag("td." + kind, content, {{"title", shortened(squeezed(entry.sql), 400)}});
}

}  // namespace

Html wait_for_graph(const Deadlock& deadlock) {
  const std::size_t count = deadlock.parties.size();
  if (count == 0) return {};
  const double radius = count < 3 ? 140 : std::max(115.0, 30.0 * static_cast<double>(count));
  const auto place_of = [&](int number) {
    const auto position =
        std::ranges::find(deadlock.parties, number, &Party::number) - deadlock.parties.begin();
    const double turn = static_cast<double>(position) / static_cast<double>(count);
    return std::polar(radius, 2 * std::numbers::pi * (turn + (count < 3 ? 0.5 : 0.75)));
  };
  Html drawing;
  for (const Edge& edge : deadlock.edges)
    drawing += arrow(deadlock, edge, place_of(edge.from), place_of(edge.to));
  for (const Party& party : deadlock.parties)
    drawing += node(deadlock, party, place_of(party.number));
  const Point corner = count < 3 ? Point(radius + 45, 95) : Point(radius + 70, radius + 40);
  return tag("svg", drawing,
             {{"viewBox", coordinates(-corner) + " " + coordinates(2.0 * corner)},
              {"role", "img"},
              {"aria-label", "The wait-for graph"}});
}

Html swimlanes(const Deadlock& deadlock, const Style& style) {
  const bool logged = !deadlock.story.timeline.empty();
  const std::vector<TimelineEntry> entries =
      logged ? entries_to_show(deadlock) : entries_from_report(deadlock);
  Html headings = tag("th", "");
  for (const Party& party : deadlock.parties)
    headings += tag("th", fmt::format("T{}", party.number));
  Html rows = tag("tr", headings);
  std::map<int, std::string> waiting;  // A wait lasts until the party's next entry.
  for (const TimelineEntry& entry : entries) {
    Html cells = tag("td", entry.time ? format_time(*entry.time, 3).substr(11) : "");
    for (const Party& party : deadlock.parties)
      cells += party.number == entry.transaction ? cell_for(entry, style)
                                                 : tag("td" + waiting[party.number], "");
    waiting[entry.transaction] = entry.result == "waits" ? ".waits" : "";
    rows += tag("tr", cells);
  }
  Html remark;
  if (!logged)
    remark =
        "The report gives no times and no earlier statements; the application's SQL log would.";
  if (logged && entries.size() < deadlock.story.timeline.size())
    remark = counted(deadlock.story.timeline.size() - entries.size(), "other statement is",
                     "other statements are") +
             " left out.";
  return to_scale(deadlock, entries) + tag("table.swimlanes", rows) + tag("p.faint", remark);
}

}  // namespace unknot::reports::html
