// A statement that goes against the order of the rest is moved.

#include <fmt/core.h>

#include "remedy/editor.hpp"
#include "remedy/judging.hpp"
#include "remedy/meaning.hpp"
#include "remedy/naming.hpp"
#include "remedy/remedies/remedies.hpp"

namespace unknot::remedy {
namespace {

/// One statement past another, in all code that has the two.
struct Passing {
  const PlannedStep* moved;
  const PlannedStep* passed;
  bool is_forward;  ///< It goes before the other.
  std::size_t distance;
};

bool may_move(const Subject& subject, const Example& example, std::size_t from, std::size_t past) {
  for (std::size_t i = std::min(from + 1, past); i < std::max(from, past + 1); ++i) {
    if (!may_swap(subject, example, std::min(i, from), std::max(i, from))) return false;
  }
  return true;
}

/// Nothing if some example has the two in the old order, and cannot change that.
std::optional<Edits> edits_for(const Passing& passing, const Subject& subject) {
  Edits edits;
  for (std::size_t i = 0; i < subject.examples().size(); ++i) {
    const Example& example = subject.examples()[i];
    const auto place_in = [&](const PlannedStep* step) {
      return static_cast<std::size_t>(
          std::ranges::find(example.steps, step->digest, &PlannedStep::digest) -
          example.steps.begin());
    };
    const std::size_t from = place_in(passing.moved);
    const std::size_t past = place_in(passing.passed);
    if (std::max(from, past) == example.steps.size() || (past < from) != passing.is_forward)
      continue;
    if (!may_move(subject, example, from, past)) return std::nullopt;
    edits.emplace_back(edit::Move{{i, from}, passing.is_forward ? past : past + 1});
  }
  return edits;
}

/// The turn of a loop is moved by no edit of one statement.
bool is_movable(const PlannedStep& step, const Example& example, const Tables& awaited) {
  return step.is_run && !step.step.wording.repeats &&
         std::ranges::count(example.steps, step.digest, &PlannedStep::digest) == 1 &&
         std::ranges::any_of(awaited, [&](const Table* table) { return step.locks_in(table); });
}

std::vector<Passing> passings_in(const Subject& subject) {
  constexpr std::size_t max_passings = 12;
  const Tables awaited = subject.awaited();
  std::vector<Passing> all;
  for (const Example& example : subject.examples()) {
    std::vector<std::size_t> places;
    for (std::size_t i = 0; i < example.steps.size(); ++i) {
      if (is_movable(example.steps[i], example, awaited)) places.push_back(i);
    }
    for (const std::size_t from : places) {
      for (const std::size_t past : places) {
        // Neighbours change places once, and the order of one table's rows is for `sort_keys`.
        if (past == from + 1 || example.steps[from].table == example.steps[past].table ||
            !may_move(subject, example, from, past))
          continue;
        all.push_back({&example.steps[from], &example.steps[past], past < from,
                       std::max(from, past) - std::min(from, past)});
      }
    }
  }
  std::ranges::stable_sort(all, {}, &Passing::distance);
  all.resize(std::min(all.size(), max_passings), {});
  return all;
}

std::string describe(const PlannedStep& step) {
  return fmt::format("the {} {} {}", sql::name_of(step.statement.verb),
                     step.statement.inserts() ? "into" : "of", name_in_sql(step.table));
}

}  // namespace

Fix reorder(const Subject& subject) {
  require_no_renumbering(subject);
  std::optional<Fix> first;
  for (const Passing& passing : passings_in(subject)) {
    std::optional<Edits> edits = edits_for(passing, subject);
    if (!edits || edits->empty() || outlook_after(subject, *edits).has_witness) continue;
    Fix fix{std::move(*edits),
            fmt::format("run {} {} {}", describe(*passing.moved),
                        passing.is_forward ? "before" : "after", describe(*passing.passed)),
            subject.scenario().provenance.partial ? Standing::possible : Standing::general};
    // The kind to change is the one that goes against the others.
    if (clashes_of(subject, fix.edits).empty()) return fix;
    if (!first) first = std::move(fix);
  }
  if (!first) throw DoesNotFit("no move of one statement that the others allow ends the cycle");
  return std::move(*first);
}

}  // namespace unknot::remedy
