// The frame of a page: the verdict, the list of groups, and a section for each of the first ones.

#include <fmt/core.h>

#include <functional>

#include "model/text.hpp"
#include "reports/html/blocks.hpp"
#include "reports/html/figures.hpp"
#include "reports/html/search_terms.hpp"
#include "reports/html/sections.hpp"
#include "reports/overview.hpp"
#include "reports/plans.hpp"
#include "reports/renderers.hpp"
#include "reports/trials.hpp"

namespace unknot::reports::html {
namespace {

// So that the page opens at once, however large the logs were.
constexpr std::size_t max_sections = 100;
constexpr std::size_t max_ranked = 1000;
constexpr std::size_t max_warnings = 20;

struct ListEntry {
  OverviewLine line{};
  Html badges{};
  SearchTerms terms{};
  std::function<Html(const std::string& anchor)> section{};
};

struct Contents {
  std::string verdict{};
  std::string_view mood{};  ///< "good", "bad" or "open"
  Html lead{};
  Html notes{};
  std::vector<Series> series{};
  std::vector<ListEntry> entries{};
  bool lacks_search_terms = false;
  std::vector<Warning> warnings{};
};

std::string anchor_of(std::size_t position) {
  return fmt::format("entry-{}", position + 1);
}

Html row_of(const ListEntry& entry, std::size_t position, const TextRow& headings) {
  const OverviewLine& line = entry.line;
  const Html cause = position < max_sections
                         ? tag("a", sentence(line.cause), {{"href", "#" + anchor_of(position)}})
                         : sentence(line.cause);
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
             {{"data-section", anchor_of(position)},
              {"data-shown", join(entry.terms.shown, " ")},
              {"data-others", join(entry.terms.others, " ")}});
}

Html list_of_entries(const Contents& contents) {
  const std::vector<ListEntry>& entries = contents.entries;
  if (entries.empty()) return {};
  TextRow headings = overview_table({}).front();
  if (entries[0].line.when.empty()) headings[2].clear();  // Findings and scenarios have no time.
  Html rows;
  for (std::size_t i = 0; i < std::min(entries.size(), max_ranked); ++i)
    rows += row_of(entries[i], i, headings);
  std::erase(headings, "");
  Html remarks;
  if (entries.size() > max_sections) {
    remarks += tag("p.faint",
                   fmt::format("Of {} groups, the first {} are listed and the first {} are "
                               "shown in full. --format json has them all.",
                               entries.size(), std::min(entries.size(), max_ranked), max_sections));
  }
  if (contents.lacks_search_terms) {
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
<input id="filter" type="search" aria-label="Filter" placeholder="Filter by table, key, trace, message or SQL">
<button id="clear" type="button" hidden>Show all</button> <a href="#list">Back to the list</a>
<span id="matches" role="status"></span></nav>)");
}

Html redaction_banner() {
  return tag(
      "aside.banner",
      tag("b", "This page is redacted. ") +
          "Values, users, hosts and message ids are replaced by stand-ins, such as 'value-3' "
          "and 9000003, and SQL comments are left out. One value always has the same "
          "stand-in. Trace ids, and the names of databases, tables, columns and files, are real.");
}

Html warnings_of(const std::vector<Warning>& warnings, const Style& style) {
  Html items;
  for (const Warning& warning : std::span(warnings).first(std::min(max_warnings, warnings.size())))
    items += tag("li", badge("warning", "inferred") + sentence(warning.message()) + " " +
                           tag("span.source", cite(warning.source, style)));
  if (warnings.size() > max_warnings)
    items += tag("li.faint", fmt::format("and {} more", warnings.size() - max_warnings));
  return items;
}

Html footer_of(const Style& style) {
  TextRow files;
  for (const std::string_view file :
       std::span(style.inputs).first(std::min(max_warnings, style.inputs.size())))
    files.push_back(cite(Source{file}, style));
  if (files.size() < style.inputs.size())
    files.push_back(fmt::format("{} more", style.inputs.size() - files.size()));
  return tag("p.faint", fmt::format("unknot {}{}{}", style.version, files.empty() ? "" : ", from ",
                                    listed(files)));
}

std::string page_of(const Contents& contents, const Style& style) {
  Html body = tag(concat({"header.", contents.mood}), tag("h1", contents.verdict) + contents.lead);
  if (style.redacted) body += redaction_banner();
  if (const Html notes = warnings_of(contents.warnings, style) + contents.notes; !notes.empty())
    body += tag("section", list_of(notes));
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
  contents.lacks_search_terms |= group.lacks_search_terms;
  contents.entries.push_back({std::move(line), novelty_badge(group.example.in_baseline),
                              terms_of(group),
                              [&group, verification, &style](const std::string& anchor) {
                                return section_on(group, verification, anchor, style);
                              }});
  add_series(contents, group.over_time, false);
}

void add_waits(Contents& contents, const OverviewLine& line, const Analysis& analysis,
               const Style& style) {
  const WaitGroup& group = *line.waits;
  const LockWait& example = analysis.lock_waits[group.example];
  if (contents.lead.empty())
    contents.lead = lead_on("Cause: ", example.headline, first_of(example.remedies));
  contents.entries.push_back(
      {line, novelty_badge(example.in_baseline), terms_of(example, analysis.lock_waits),
       [&](const std::string& /*anchor*/) { return section_on(example, group, style); }});
  Histogram over_time;
  for (const LockWait& wait : analysis.lock_waits) {
    if (wait.fingerprint == example.fingerprint && wait.first().since)
      over_time.add(*wait.first().since);
  }
  add_series(contents, std::move(over_time), !example.deadlock);
}

/// The first of `verifications` are those of the groups, in their order.
Contents contents_of(const Analysis& analysis, std::span<const Verification> verifications,
                     const Style& style) {
  Contents contents{.verdict = verdict_on(analysis), .mood = "bad", .warnings = analysis.warnings};
  if (!analysis.found_any() && analysis.lock_waits.empty())
    contents.mood = analysis.incomplete || analysis.filtered_out > 0 ? "open" : "good";
  for (const OverviewLine& line : overview_of(analysis)) {
    if (contents.entries.size() >= max_ranked) {
      contents.entries.push_back({line});
    } else if (line.deadlocks != nullptr) {
      const auto position = static_cast<std::size_t>(line.deadlocks - analysis.groups.data());
      add_deadlocks(contents, line,
                    position < verifications.size() ? &verifications[position] : nullptr, style);
    } else if (line.waits != nullptr) {
      add_waits(contents, line, analysis, style);
    } else {
      contents.entries.push_back({line, novelty_badge(line.victims->in_baseline),
                                  terms_of(*line.victims),
                                  [victims = line.victims, &style](const std::string& /*anchor*/) {
                                    return section_on(*victims, style);
                                  }});
    }
  }
  if (contents.entries.size() > 1 && !contents.lead.empty())
    contents.lead =
        tag("p.faint", "Start with this one; the others are listed below.") + contents.lead;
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
         {{scenario.scenario.title}},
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

Html section_on(const PlanStep& step, const FixPlan& plan, const Style& style) {
  Html facts = tag("li", tag("b", "Ends: ") + effect_of(step, plan) + ".") +
               tag("li", tag("b", "Cost: ") + step.cost + ".");
  for (const std::string& note : step.notes) facts += tag("li", tag("b", "Note: ") + note + ".");
  return tag("section", tag("p.faint", fmt::format("Step {}", &step - plan.steps.data() + 1)) +
                            tag("h2", badge(step.remedy) + step.summary) + list_of(facts) +
                            diff_block(diff_of(step, plan, style), ""));
}

std::string page_of(const FixPlan& plan, const Style& style) {
  const bool is_proven = plan.steps.empty() || (plan.proof && plan.proof->doubt.empty());
  Html body = tag(is_proven && plan.unresolved.empty() ? "header.good" : "header.open",
                  tag("h1", verdict_on(plan)) + tag("p", sentence(proof_of(plan))));
  if (style.redacted) body += redaction_banner();
  const auto add_list = [&](std::string_view title, const Html& items) {
    if (!items.empty()) body += tag("section", tag("h2", title) + list_of(items));
  };
  add_list("Warnings", warnings_of(plan.warnings, style));
  Html rules;
  for (const std::string& rule : plan.rules) rules += tag("li", rule + ".");
  add_list("The rule to keep", rules);
  for (const PlanStep& step : plan.steps) body += section_on(step, plan, style);
  Html leftovers;
  for (const Leftover& leftover : plan.unresolved) leftovers += tag("li", describe(leftover) + ".");
  add_list("What is left", leftovers);
  return document("unknot: " + verdict_on(plan), body + footer_of(style));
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

std::string plan_as_html(const FixPlan& plan, const Style& style) {
  return html::page_of(plan, style);
}

std::string lint_as_html(const Lint& lint, const Style& style) {
  return html::page_of(html::contents_of(lint, style), style);
}

}  // namespace unknot::reports
