#include "reports/html/proof.hpp"

#include <fmt/core.h>

#include "model/text.hpp"
#include "reports/html/blocks.hpp"
#include "reports/trials.hpp"

namespace unknot::reports::html {
namespace {

Html steps_of(const std::vector<RunStep>& steps) {
  Html items;
  for (const ToldStep& step : told(steps)) {
    const std::string what = shortened(step.what, max_statement_shown);
    items +=
        tag(step.is_fault ? "li.fault" : "li",
            tag("b", step.who) + " " + (step.is_sql ? tag("code", what) : Html(what)) + " " +
                (step.outcome.empty() ? Html()
                                      : badge(step.outcome, step.is_fault ? "bad" : "inferred")));
  }
  return items.empty() ? Html() : tag("ol.steps", items);
}

Html values_of(const DataVerdict& verdict) {
  const TextRow headings{"What", "Should be", "Is"};
  Html rows;
  for (const Miscount& miscount : verdict.miscounts) {
    rows += tag("tr", cell("td", headings[0], subject_of(miscount)) +
                          cell("td.good", headings[1], miscount.expected) +
                          cell("td.bad", headings[2], miscount.found));
  }
  return tag("table.stacks.values", headings_of(headings) + tag("tbody", rows));
}

/// What went wrong in one of the table's columns: 1 is the deadlocks, and the faults follow.
struct CounterExample {
  std::string title{};
  Html story{};
};

CounterExample counter_example(const Variant& variant, std::size_t column) {
  if (column == 1 && variant.trial->deadlocks > 0)
    return {variant.name + " deadlocks in this order", steps_of(variant.trial->counter_example)};
  if (column < 2 || column >= all_faults.size() + 2) return {};
  const Fault fault = all_faults.at(column - 2);
  const DataVerdict& verdict = variant.trial->under(fault);
  if (verdict.exact()) return {};
  return {fmt::format("{}, {}: {}", variant.name, occasion_of(fault), describe(verdict)),
          steps_of(verdict.counter_example) +
              tag("p", "The data at the end, beside that of handling each message once:") +
              values_of(verdict)};
}

Html trials_of(const Verification& verification, const std::string& anchor) {
  const std::vector<TextRow> table = remedy_table(verification);
  const std::vector<Variant> variants = variants_of(verification);
  Html rows;
  Html examples;
  for (std::size_t i = 0; i < variants.size(); ++i) {
    const TextRow& row = table[i + 1];
    const bool is_best = row[0] == verification.recommended;
    Html cells =
        tag("th", Html(row[0]) + (is_best ? Html(" ") + badge("recommended", "good") : Html()),
            {{"scope", "row"}});
    for (std::size_t column = 1; column < row.size(); ++column) {
      const auto [title, story] = counter_example(variants[i], column);
      const std::string id = fmt::format("{}-run-{}-{}", anchor, i, column);
      if (title.empty()) {
        cells +=
            cell(column < all_faults.size() + 2 ? "td.good" : "td", table[0][column], row[column]);
        continue;
      }
      cells += cell("td.bad", table[0][column], tag("a", row[column], {{"href", "#" + id}}));
      examples +=
          tag("details.run",
              tag("summary", title) + story +
                  tag("p", tag("a", "Back to the table", {{"href", "#" + anchor + "-table"}})),
              {{"id", id}});
    }
    rows += tag(is_best ? "tr.best" : "tr", cells);
  }
  if (rows.empty()) return {};
  return tag("table.stacks.remedies", headings_of(table[0]) + tag("tbody", rows),
             {{"id", anchor + "-table"}}) +
         tag("p.faint", concat({remedy_table_key, ". Follow a red result to see its run."})) +
         folded("The runs that went wrong", examples);
}

}  // namespace

Html proof_of(const Verification& verification, const std::string& anchor) {
  Html notes;
  const auto add = [&](std::string_view label, const Remarks& remarks) {
    for (const std::string& text : texts_of(remarks))
      notes += tag("li", badge(label, "inferred") + sentence(text));
  };
  for (const auto& [id, why] : failures_of(verification))
    notes += tag("li.failure", badge(id, "bad") + why);
  add("assumed", verification.scenario.assumptions);
  add("tried", verification.attempts);
  add("missing", verification.missing);
  Html untried;
  for (const RemedyResult& result : verification.remedies) {
    if (!result.trial) untried += tag("li", badge(result.advice.id) + result.obstacle.text());
  }
  return titled(fmt::format("On a test schema: {}", tag_of(verification)),
                trials_of(verification, anchor) + list_of(notes)) +
         folded("The replay", steps_of(verification.reproduction)) +
         folded("Remedies that were not tried", list_of(untried));
}

}  // namespace unknot::reports::html
