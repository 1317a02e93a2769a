// The frame of a page: the verdict, the ranking, and a section for each of the first entries.

#include <fmt/core.h>

#include <functional>

#include "model/text.hpp"
#include "reports/html/figures.hpp"
#include "reports/html/sections.hpp"
#include "reports/phrases.hpp"
#include "reports/renderers.hpp"

namespace unknot::reports {
namespace {

using namespace html;

// So that the page opens at once, however large the logs were.
constexpr std::size_t max_sections = 100;
constexpr std::size_t max_ranked = 1000;
constexpr std::size_t max_warnings = 20;

struct Entry {
  std::size_t count = 0;
  Html badges{};
  std::string title{};
  std::string fix{};
  std::function<Html()> section{};
};

struct Contents {
  std::string verdict{};
  std::string_view mood{};  ///< "good", "bad" or "open"
  Html lead{};
  Html chart{};
  std::vector<Entry> entries{};
  std::vector<Warning> warnings{};
};

Html ranking_of(const std::vector<Entry>& entries) {
  if (entries.empty()) return {};
  Html rows = tag("tr", tag("th.number", "Seen") + tag("th", "What") + tag("th.wide", "Remedy"));
  for (std::size_t i = 0; i < std::min(entries.size(), max_ranked); ++i) {
    const Entry& entry = entries[i];
    const std::string id = fmt::format("entry-{}", i + 1);
    const Html title = i < max_sections ? tag("a", sentence(entry.title), {{"href", "#" + id}})
                                        : sentence(entry.title);
    rows += tag("tr",
                tag("td.number", entry.count > 0 ? std::to_string(entry.count) : "") +
                    tag("td", entry.badges + title) + tag("td.wide.number", tag("code", entry.fix)),
                {{"data-section", id}});
  }
  Html remark;
  if (entries.size() > max_sections) {
    remark = tag("p.faint",
                 fmt::format("Of {}, the first {} are listed and the first {} shown in full; "
                             "--format json has them all.",
                             entries.size(), std::min(entries.size(), max_ranked), max_sections));
  }
  return tag(
      "section",
      tag("h2", "Ranking") +
          Html::trusted(
              R"(<input id="filter" type="search" hidden aria-label="Filter" placeholder="Filter by table, pattern, key, trace or message">)") +
          tag("table", rows) +
          tag("p.faint", "Nothing matches.", {{"id", "no-match"}, {"hidden", ""}}) + remark);
}

Html warnings_of(const std::vector<Warning>& warnings, const Style& style) {
  Html items;
  for (const Warning& warning : std::span(warnings).first(std::min(max_warnings, warnings.size())))
    items += tag("li", badge("warning", "inferred") + sentence(warning.message()) + " " +
                           tag("span.source", cite(warning.source, style)));
  if (warnings.size() > max_warnings)
    items += tag("li.faint", fmt::format("and {} more", warnings.size() - max_warnings));
  return items.empty() ? Html() : tag("section", tag("ul", items));
}

std::string page_of(const Contents& contents, const Style& style) {
  Html body =
      tag(fmt::format("header.{}", contents.mood), tag("h1", contents.verdict) + contents.lead) +
      warnings_of(contents.warnings, style) + contents.chart + ranking_of(contents.entries);
  for (std::size_t i = 0; i < std::min(contents.entries.size(), max_sections); ++i)
    body +=
        tag("section", contents.entries[i].section(), {{"id", fmt::format("entry-{}", i + 1)}}) +
        "\n";
  Row files;
  for (const std::string_view file :
       std::span(style.inputs).first(std::min(max_warnings, style.inputs.size())))
    files.push_back(cite(Source{file}, style));
  if (files.size() < style.inputs.size())
    files.push_back(fmt::format("{} more", style.inputs.size() - files.size()));
  body += tag("p.faint", fmt::format("unknot {}{}{}", style.version, files.empty() ? "" : ", from ",
                                     listed(files)));
  return document("unknot: " + contents.verdict, body);
}

Html lead_on(std::string_view label, const std::string& headline, const Advice* fix) {
  Html lead = tag("p", tag("b", label) + sentence(headline) + ".");
  if (fix != nullptr) lead += tag("p", tag("b", "Fix: ") + fix->summary + ".");
  return lead;
}

const Advice* first_of(const std::vector<Advice>& remedies) {
  return remedies.empty() ? nullptr : remedies.data();
}

/// The first of `verifications` are those of the groups, in their order.
Contents contents_of(const Analysis& analysis, std::span<const Verification> verifications,
                     const Style& style) {
  Contents contents{.verdict = verdict_on(analysis), .mood = "bad", .warnings = analysis.warnings};
  if (!analysis.found_any() && analysis.lock_waits.empty())
    contents.mood = analysis.incomplete || analysis.filtered_out > 0 ? "open" : "good";
  if (const Html chart = over_time(analysis.over_time); analysis.count > 1 && !chart.empty())
    contents.chart = tag("section", tag("h2", "Deadlocks over time") + chart);
  for (std::size_t i = 0; i < analysis.groups.size(); ++i) {
    const Group& group = analysis.groups[i];
    const Verification* verification = i < verifications.size() ? &verifications[i] : nullptr;
    const Advice* fix = first_of(group.remedies);
    if (verification != nullptr) {
      const RemedyResult* best = verification->remedy(verification->recommended);
      fix = best != nullptr ? &best->advice : nullptr;
    }
    if (i == 0)
      contents.lead = lead_on(analysis.groups.size() > 1 ? "Most often: " : "Cause: ",
                              group.example.story.headline, fix);
    contents.entries.push_back(
        {group.count, badge(name_of(group.pattern)) + novelty_badge(group.example.in_baseline),
         group.example.story.headline, fix != nullptr ? fix->id : "",
         [&group, verification, &style] { return section_on(group, verification, style); }});
  }
  for (const VictimGroup& group : analysis.unreported_victims) {
    contents.entries.push_back(
        {group.victims.size(), badge("unreported") + novelty_badge(group.in_baseline),
         shortened(group.statement, 200), "", [&] { return section_on(group, style); }});
  }
  for (const WaitGroup& group : analysis.wait_groups) {
    const LockWait& wait = analysis.lock_waits[group.example];
    const Advice* fix = first_of(wait.remedies);
    if (contents.lead.empty()) contents.lead = lead_on("Cause: ", wait.headline, fix);
    contents.entries.push_back(
        {group.count, badge(wait.pattern()) + novelty_badge(wait.in_baseline), wait.headline,
         fix != nullptr ? fix->id : "", [&] { return section_on(wait, group, style); }});
  }
  return contents;
}

}  // namespace

std::string analysis_as_html(const Analysis& analysis, const Style& style) {
  return page_of(contents_of(analysis, {}, style), style);
}

std::string proof_as_html(const Proof& proof, const Style& style) {
  Contents contents = contents_of(proof.analysis, proof.verifications, style);
  contents.verdict = verdict_on(proof);
  contents.mood = std::ranges::all_of(proof.verifications, &Verification::passed) ? "good" : "bad";
  for (const Verification& scenario :
       std::span(proof.verifications).subspan(proof.analysis.groups.size())) {
    contents.entries.push_back({0, badge(tag_of(scenario)), scenario.scenario.title,
                                scenario.recommended, [&] { return section_on(scenario); }});
  }
  for (const std::string& setting : proof.settings)
    contents.lead += tag("p.faint", "Server: " + setting);
  return page_of(contents, style);
}

std::string lint_as_html(const Lint& lint, const Style& style) {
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
        {finding.count,
         badge(name_of(finding.rule), finding.severity == Severity::error ? "bad" : "") +
             novelty_badge(finding.in_baseline),
         finding.summary, finding.remedies.empty() ? "" : finding.remedies[0].id,
         [&] { return section_on(finding, style); }});
  }
  return page_of(contents, style);
}

}  // namespace unknot::reports
