#include "reports/plans.hpp"

#include <fmt/core.h>

#include "model/text.hpp"
#include "reports/places.hpp"

namespace unknot::reports {
namespace {

/// Kinds that get the same new lines.
struct Alike {
  std::string added{};
  std::string diff{};
  std::vector<const Change*> changes{};
  std::size_t runs = 0;
};

std::string diff_with_level(const Change& change) {
  if (!change.isolation) return change.diff;
  return fmt::format("+ SET TRANSACTION ISOLATION LEVEL {};  -- before BEGIN{}{}",
                     name_of(*change.isolation), change.diff.empty() ? "" : "\n", change.diff);
}

/// Without the numbers that tell names apart, and the same for a list of any length.
std::string changed_lines_of(const std::string& diff) {
  std::string lines;
  for (std::string_view line : split(diff, '\n')) {
    for (bool is_a_name = false; !line.empty() && !line.starts_with("  "); line.remove_prefix(1)) {
      is_a_name = line[0] == ':' ||
                  (is_a_name && (is_letter(line[0]) || is_digit(line[0]) || line[0] == '_'));
      if (!is_a_name || is_letter(line[0])) lines += line[0];
    }
  }
  lines = replace_all(replace_all(lines, "(", ", "), ")", ",");
  TextRow items;
  for (const std::string_view item : split(lines, ',')) {
    if (items.empty() || items.back() != item) items.emplace_back(item);
  }
  return join(items, ",");
}

/// Of a kind whose loops vary, the form that shows most.
std::vector<const Change*> one_of_each_kind(const PlanStep& step, const FixPlan& plan) {
  std::vector<const Change*> shown;
  for (const std::size_t number : step.changes) {
    const Change& change = plan.changes[number];
    if (shown.empty() || shown.back()->kind != change.kind) shown.push_back(&change);
    if (change.before.size() > shown.back()->before.size()) shown.back() = &change;
  }
  return shown;
}

std::string name_of_kinds(TextRow kinds, const Style& style) {
  constexpr std::size_t max_named = 4;
  if (const std::size_t count = kinds.size(); count > max_named && !style.verbose) {
    kinds.resize(max_named);
    kinds.push_back(fmt::format("{} more", count - max_named));
  }
  return (kinds.size() == 1 ? "kind " : "kinds ") + listed(kinds);
}

/// Where each edit goes. If that differs between the kinds, each place says whose it is.
TextRow places_for(const Alike& group, const Style& style) {
  std::vector<std::pair<std::string, TextRow>> places;
  for (const Change* change : group.changes) {
    for (const std::string& deed : deeds_of(change->edits)) {
      const auto same = std::ranges::find_if(places, [&](const auto& place) {
        return place.first == deed + " (inferred)" || place.first + " (inferred)" == deed ||
               place.first == deed;
      });
      auto& [place, kinds] = same != places.end() ? *same : places.emplace_back(deed, TextRow());
      if (deed.size() < place.size()) place = deed;
      add_once(kinds, std::to_string(change->kind));
    }
  }
  TextRow lines;
  for (const auto& [place, kinds] : places) {
    const bool is_theirs_alone = places.size() > 1 && kinds.size() < group.changes.size();
    lines.push_back(concat(
        {"  -- ", is_theirs_alone ? name_of_kinds(kinds, style) + ": " : "", squeezed(place)}));
  }
  return lines;
}

/// Where the log shows each kind that has no line of code, unless the heading says that already.
TextRow unplaced_kinds(const Alike& group, const Style& style) {
  constexpr std::size_t max_named = 8;
  TextRow runs;
  for (const Change* change : group.changes) {
    if (deeds_of(change->edits).empty())
      runs.push_back(fmt::format("kind {} as at {}", change->kind, cite(change->source, style)));
  }
  if (runs.empty() || group.changes.size() == 1) return {};
  if (runs.size() > max_named && !style.verbose) {
    runs.resize(max_named);
    runs.emplace_back("more (-v shows each)");
  }
  return {"  -- find the code that sends " + listed(runs)};
}

/// Where the code is, and which transactions run it.
std::string heading_of(const Alike& group, const Style& style) {
  TextRow kinds;
  for (const Change* change : group.changes) kinds.push_back(std::to_string(change->kind));
  const Change* commonest = std::ranges::max(group.changes, {}, &Change::count);
  TextRow lines{fmt::format(
      "  -- {}: {}, as at {}{}", name_of_kinds(kinds, style), counted(group.runs, "run"),
      cite(commonest->source, style),
      std::ranges::any_of(group.changes, &Change::varies) ? "; for any number of items" : "")};
  append(lines, places_for(group, style));
  append(lines, unplaced_kinds(group, style));
  return join(lines, "\n");
}

}  // namespace

std::string verdict_on(const FixPlan& plan) {
  const std::string logged = plan.logged > 0 ? counted(plan.logged, "deadlock") : "No deadlock";
  const std::string seen = plan.kinds == 0 ? logged + " logged"
                                           : fmt::format("{} logged, in {} of {}", logged,
                                                         counted(plan.transactions, "transaction"),
                                                         counted(plan.kinds, "kind"));
  if (plan.steps.empty()) {
    return seen + (plan.unresolved.empty()
                       ? ". The model finds none that can happen, so there is nothing to change."
                       : ". No change that unknot knows is both safe and of use.");
  }
  std::size_t kinds = 0;
  for (const PlanStep& step : plan.steps) kinds += one_of_each_kind(step, plan).size();
  return fmt::format("{}{}. The plan has {}{}.", seen,
                     plan.logged == 0 ? ", but some can happen" : "",
                     counted(plan.steps.size(), "step"),
                     kinds > 0 ? ", and changes " + counted(kinds, "kind") : "");
}

std::string proof_of(const FixPlan& plan) {
  if (plan.steps.empty()) return "";
  if (!plan.proof) return fmt::format("Not proven: {}.", plan.no_proof);
  const PlanProof& proof = *plan.proof;
  const std::string replay = fmt::format(
      "{} replayed on {}: {} before, {} after, at {:.2f} times the speed and with {} data.",
      counted(proof.transactions, "transaction"), proof.server,
      counted(proof.deadlocks_before, "deadlock"), proof.deadlocks_after, proof.speed,
      proof.same_data ? "the same" : "OTHER");
  return proof.doubt.empty()
             ? replay
             : fmt::format("{} That proves nothing, since {}.", replay, proof.doubt);
}

std::string effect_of(const PlanStep& step, const FixPlan& plan) {
  const std::string logged = fmt::format("{} of the {} logged, in {}", step.logged, plan.logged,
                                         counted(step.fingerprints.size(), "group"));
  if (!step.share_left)
    return logged + ". This step is worked out from their reports alone, and was not replayed";
  const std::string model =
      *step.share_left == 0 ? "after it the model has no deadlock left"
                            : fmt::format("after it the model has {:.0f}% of its deadlocks left",
                                          std::max(1.0, 100 * *step.share_left));
  return step.logged == 0 ? model : concat({logged, "; ", model});
}

std::string diff_of(const PlanStep& step, const FixPlan& plan, const Style& style) {
  std::vector<Alike> groups;
  std::vector<AdvisedEdit> edits;
  for (const Change* change : one_of_each_kind(step, plan)) {
    const std::string diff = diff_with_level(*change);
    const std::string added = style.verbose ? diff : changed_lines_of(diff);
    const auto same = std::ranges::find(groups, added, &Alike::added);
    Alike& group = same != groups.end() ? *same : groups.emplace_back(Alike{added, diff});
    group.changes.push_back(change);
    group.runs += change->count;
    append(edits, change->edits);
  }
  std::ranges::stable_sort(groups, std::greater{}, &Alike::runs);
  TextRow parts;
  for (const std::string& statement : step.diff.empty() ? step.schema_changes : TextRow())
    parts.push_back("+ " + replace_all(statement, "\n", "\n+ ") + ";");
  for (const Alike& group : groups) parts.push_back(heading_of(group, style) + "\n" + group.diff);
  for (const std::string& hint : hints_for(edits)) parts.push_back("  -- " + hint);
  for (const std::string& place : places_of(step.edits)) parts.push_back("  -- " + squeezed(place));
  if (!step.diff.empty()) parts.push_back(step.diff);
  return join(parts, "\n");
}

std::string describe(const Leftover& leftover) {
  constexpr std::size_t shown = 3;
  TextRow fingerprints = leftover.fingerprints;
  if (fingerprints.size() > shown) {
    fingerprints.resize(shown);
    fingerprints.emplace_back("...");
  }
  return fmt::format("{}{}: {}", leftover.summary,
                     fingerprints.empty() ? "" : " (" + join(fingerprints, ", ") + ")",
                     leftover.reason);
}

}  // namespace unknot::reports
