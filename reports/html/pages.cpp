// The frame of a page: the verdict, the list of groups, and a section for each of the first ones.

#include <fmt/core.h>

#include <functional>

#include "model/text.hpp"
#include "reports/html/blocks.hpp"
#include "reports/html/figures.hpp"
#include "reports/html/members.hpp"
#include "reports/html/notices.hpp"
#include "reports/html/search_terms.hpp"
#include "reports/html/sections.hpp"
#include "reports/overview.hpp"
#include "reports/renderers.hpp"
#include "reports/trials.hpp"

namespace unknot::reports::html {
namespace {

// So that the page opens at once, however large the logs were.
constexpr std::size_t max_sections = 200;
constexpr std::size_t max_problems = max_sections;

struct ListEntry {
  OverviewLine line{};
  Html badges{};
  TextRow terms{};
  std::function<Html(const std::string& anchor)> section{};
};

struct Contents {
  std::string verdict{};
  std::string_view mood{};  ///< "good", "bad" or "open"
  Html lead{};
  Html notes{};
  Html problems{};
  std::vector<Series> series{};
  std::vector<ListEntry> entries{};
  bool lacks_members = false;
  std::vector<Warning> warnings{};
};

std::string anchor_of(std::size_t position) {
  return fmt::format("entry-{}", position + 1);
}

Html row_of(const ListEntry& entry, std::size_t position, const TextRow& headings) {
  const OverviewLine& line = entry.line;
  const Html cause = tag("a", sentence(line.cause), {{"href", "#" + anchor_of(position)}});
  const std::array<Html, 6> contents{std::to_string(position + 1),
                                     line.count > 0 ? std::to_string(line.count) : "",
                                     line.when,
                                     join(line.tables, ", "),
                                     entry.badges + cause,
                                     line.fix};
  Html cells;
  for (std::size_t i = 0; i < contents.size(); ++i) {
    if (!headings[i].empty()) cells += cell("td", headings[i], contents.at(i));
  }
  return tag("tr", cells,
             {{"data-section", anchor_of(position)}, {"data-terms", join(entry.terms, " ")}});
}

Html list_of_entries(const Contents& contents) {
  const std::vector<ListEntry>& entries = contents.entries;
  if (entries.empty()) return {};
  TextRow headings = overview_table({}).front();
  if (entries[0].line.when.empty()) headings[2].clear();  // Findings and scenarios have no time.
  Html rows;
  for (std::size_t i = 0; i < std::min(entries.size(), max_sections); ++i)
    rows += row_of(entries[i], i, headings);
  std::erase(headings, "");
  Html remarks;
  if (entries.size() > max_sections) {
    remarks += tag("p.faint",
                   fmt::format("Of {} groups, the first {} are shown. --format json has them all.",
                               entries.size(), max_sections));
  }
  if (contents.lacks_members) {
    remarks += tag("p.faint",
                   "The filter does not have the keys and traces of every deadlock. To find one "
                   "that it lacks, run unknot with --trace or --message, or use --format json.");
  }
  return tag("section",
             tag("h2", "What was found") +
                 tag("table.stacks.groups", headings_of(headings) + tag("tbody", rows)) + remarks,
             {{"id", "list"}, {"tabindex", "-1"}});
}

/// It stays at the top of the window. The script shows it.
Html filter_bar() {
  return Html::trusted(R"(<nav id="bar" hidden>
<input id="filter" type="search" aria-label="Filter" placeholder="Filter by table, key, trace, message, SQL, method or file">
<button id="clear" type="button" hidden>Show all</button> <a href="#list">Back to the list</a>
<span id="matches" role="status"></span></nav>)");
}

std::string page_of(const Contents& contents, const Style& style) {
  Html body = tag(concat({"header.", contents.mood}), tag("h1", contents.verdict) + contents.lead);
  if (style.redacted) body += redaction_banner();
  if (const Html notes = warnings_of(contents.warnings, style) + contents.notes; !notes.empty())
    body += tag("section", list_of(notes));
  body += contents.problems;
  if (contents.entries.size() > 1 ||
      (contents.entries.size() == 1 && contents.entries[0].line.count > 1))
    body += filter_bar() + list_of_entries(contents);
  if (const Html chart = chart_of(contents.series); !chart.empty())
    body += tag("section", tag("h2", "When they happened") + chart, {{"id", "chart"}});
  for (std::size_t i = 0; i < std::min(contents.entries.size(), max_sections); ++i) {
    body += tag("section",
                tag("p.faint", fmt::format("Group {}", i + 1)) +
                    contents.entries[i].section(anchor_of(i)),
                {{"id", anchor_of(i)}, {"tabindex", "-1"}}) +
            "\n";
  }
  return document("unknot: " + contents.verdict, body + footer_of(style));
}

Html lead_on(std::string_view label, const std::string& headline, const Advice* fix,
             bool tested = false) {
  Html lead = tag("p", tag("b", label) + sentence(headline) + ".");
  if (fix == nullptr) return lead;
  return lead +
         tag("p",
             tag("b", tested ? "Fix: " : "Fix (not yet tested): ") + sentence(fix->summary) + ".") +
         tag("p", tag("b", "Cost: ") + fix->cost + ".") +
         (fix->caveat.empty() ? Html() : tag("p", tag("b", "But: ") + fix->caveat + "."));
}

const Advice* first_of(const std::vector<Advice>& remedies) {
  return remedies.empty() ? nullptr : remedies.data();
}

void add_series(Contents& contents, Histogram over_time, bool is_wait) {
  const std::size_t position = contents.entries.size() - 1;
  const OverviewLine& line = contents.entries.back().line;
  contents.series.push_back({fmt::format("Group {}: {}", position + 1, join(line.tables, ", ")),
                             anchor_of(position), std::move(over_time), is_wait});
}

void add_deadlocks(Contents& contents, OverviewLine line, const Verification* verification,
                   const Style& style) {
  const Group& group = *line.deadlocks;
  const Advice* fix = first_of(group.remedies);
  if (verification != nullptr) {
    const RemedyResult* best = verification->remedy(verification->recommended);
    fix = best != nullptr ? &best->advice : nullptr;
    line.fix = fix != nullptr ? fix->title : "none was shown to work";
  }
  if (contents.lead.empty())
    contents.lead =
        lead_on("Cause (inferred): ", group.example.story.headline, fix, verification != nullptr);
  contents.lacks_members |= group.count > 1 && group.members.size() < group.count;
  contents.entries.push_back(
      {std::move(line), novelty_badge(group.example.in_baseline), terms_of(group),
       [&group, verification, &style](const std::string& anchor) {
         return section_on(group, verification, anchor, style) + members_of(group, style);
       }});
  add_series(contents, group.over_time, false);
}

void add_waits(Contents& contents, const OverviewLine& line, const Analysis& analysis,
               const Style& style) {
  const WaitGroup& group = *line.waits;
  const LockWait& example = analysis.lock_waits[group.example];
  if (contents.lead.empty())
    contents.lead = lead_on("Cause: ", example.headline, first_of(example.remedies));
  contents.entries.push_back({line, novelty_badge(example.in_baseline), terms_of(example),
                              [&](const std::string& /*anchor*/) {
                                return section_on(example, group, style) +
                                       members_like(example, analysis.lock_waits, style);
                              }});
  Histogram over_time;
  for (const LockWait& wait : analysis.lock_waits) {
    if (wait.fingerprint == example.fingerprint && wait.first().since)
      over_time.add(*wait.first().since);
  }
  add_series(contents, std::move(over_time), !example.deadlock);
}

Html lead_on(const Analysis& analysis) {
  const std::vector<TextRow> rows = problem_table(analysis, max_problems);
  Html items;
  for (const TextRow& row : std::span(rows).subspan(1)) {
    items += tag("li", tag("a", "Problem " + row[0], {{"href", "#problem-" + row[0]}}) +
                           fmt::format(" ({} of them): ", row[1]) + sentence(row[3]));
  }
  return list_of(items);
}

Html problems_of(const Analysis& analysis, const Style& style) {
  Html sections;
  for (std::size_t i = 0; i < std::min(analysis.problems.size(), max_problems); ++i) {
    sections += tag("section.problem", section_on(tell(analysis.problems[i], analysis, style)),
                    {{"id", fmt::format("problem-{}", i + 1)}, {"tabindex", "-1"}});
  }
  Html commands;
  for (const NextStep& step : ways_to_prove(analysis, style))
    commands += tag("p", step.purpose) + code_block(join(step.words, " "));
  // The commands have the paths of the inputs, which a redacted page is not to give away.
  if (sections.empty() || commands.empty() || style.redacted) return sections;
  return sections + tag("section.problem", tag("h2", "How to know that it worked") + commands);
}

/// The first of `verifications` are those of the groups, in their order.
Contents contents_of(const Analysis& analysis, std::span<const Verification> verifications,
                     const Style& style) {
  Contents contents{.verdict = verdict_on(analysis), .mood = "bad", .warnings = analysis.warnings};
  if (!analysis.found_any() && analysis.lock_waits.empty())
    contents.mood = analysis.incomplete || analysis.filtered_out > 0 ? "open" : "good";
  for (const OverviewLine& line : overview_of(analysis)) {
    if (contents.entries.size() >= max_sections) {
      contents.entries.push_back({line});
    } else if (line.deadlocks != nullptr) {
      const auto position = static_cast<std::size_t>(line.deadlocks - analysis.groups.data());
      add_deadlocks(contents, line,
                    position < verifications.size() ? &verifications[position] : nullptr, style);
    } else if (line.waits != nullptr) {
      add_waits(contents, line, analysis, style);
    } else {
      contents.entries.push_back(
          {line, novelty_badge(line.victims->in_baseline), terms_of(*line.victims),
           [victims = line.victims, &style](const std::string& /*anchor*/) {
             return section_on(*victims, style) + members_of(*victims, style);
           }});
    }
  }
  if (!analysis.problems.empty() && number_of_group(0, analysis) == 1) {
    contents.lead = lead_on(analysis);
  } else if (contents.entries.size() > 1 && !contents.lead.empty()) {
    contents.lead =
        tag("p.faint", "Start with this one; the others are listed below.") + contents.lead;
  }
  contents.problems = problems_of(analysis, style);
  for (const ClockReading& clock : analysis.clocks) {
    if (clock.offset != Micros{} || clock.skew != Micros{})
      contents.notes += tag("li", badge("clocks", "inferred") + describe(clock, style) + ".");
  }
  return contents;
}

Contents contents_of(const Proof& proof, const Style& style) {
  Contents contents = contents_of(proof.analysis, proof.verifications, style);
  contents.verdict = verdict_on(proof);
  contents.mood = std::ranges::all_of(proof.verifications, &Verification::passed) ? "good" : "bad";
  for (const Verification& scenario :
       std::span(proof.verifications).subspan(proof.analysis.groups.size())) {
    const RemedyResult* best = scenario.remedy(scenario.recommended);
    contents.entries.push_back(
        {{.cause = scenario.scenario.title, .fix = best != nullptr ? best->advice.title : ""},
         badge(tag_of(scenario)),
         {scenario.scenario.title},
         [&](const std::string& anchor) { return section_on(scenario, anchor); }});
    if (proof.verifications.size() == 1)
      contents.lead = tag("p", conclusion_on(scenario, proof.server));
  }
  for (const std::string& setting : proof.settings)
    contents.lead += tag("p.faint", "Server: " + setting);
  return contents;
}

Contents contents_of(const Lint& lint, const Style& style) {
  Contents contents{.verdict = verdict_on(lint),
                    .mood = lint.transactions == 0 ? "open" : "good",
                    .warnings = lint.warnings};
  if (const auto worst = std::ranges::find_if(lint.findings, &Finding::fails);
      worst != lint.findings.end()) {
    contents.mood = "bad";
    contents.lead = lead_on("First: ", worst->summary, first_of(worst->remedies));
  }
  for (const Finding& finding : lint.findings) {
    contents.entries.push_back(
        {{.count = finding.count,
          .tables = finding.tables,
          .cause = finding.summary,
          .fix = finding.remedies.empty() ? "" : finding.remedies[0].title},
         badge(name_of(finding.severity), finding.severity == Severity::error ? "bad" : "") +
             novelty_badge(finding.in_baseline),
         terms_of(finding),
         [&](const std::string& anchor) { return section_on(finding, anchor, style); }});
  }
  return contents;
}

}  // namespace
}  // namespace unknot::reports::html

namespace unknot::reports {

std::string analysis_as_html(const Analysis& analysis, const Style& style) {
  return html::page_of(html::contents_of(analysis, {}, style), style);
}

std::string proof_as_html(const Proof& proof, const Style& style) {
  return html::page_of(html::contents_of(proof, style), style);
}

std::string lint_as_html(const Lint& lint, const Style& style) {
  return html::page_of(html::contents_of(lint, style), style);
}

}  // namespace unknot::reports
