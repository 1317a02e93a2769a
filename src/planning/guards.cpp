#include "planning/guards.hpp"

#include "remedy/meaning.hpp"
#include "remedy/trees.hpp"

namespace unknot::planning {
namespace {

/// It copies rows, and the transaction goes on to write their table.
bool copies_what_it_changes(const remedy::Example& example, std::size_t position,
                            const locking::Access& search) {
  return search.role == locking::Role::source &&
         std::ranges::any_of(std::span(example.steps).subspan(position + 1),
                             [&](const remedy::PlannedStep& later) {
                               return later.statement.writes() && later.locks_in(search.definition);
                             });
}

bool is_on_a_record(const workload::Acquisition& lock) {
  return lock.until == SIZE_MAX && !lock.forestalls &&
         (lock.type.kind == LockKind::record || lock.type.kind == LockKind::next_key);
}

}  // namespace

void Guards::add_intrusions(remedy::Place at, const locking::Access& search,
                            std::vector<Intrusion>& all) const {
  for (std::size_t run = 0; run < mix_.played_count(); ++run) {
    const std::vector<remedy::PlannedStep>& steps = mix_.example(run).steps;
    const auto write = std::ranges::find_if(steps, [&](const remedy::PlannedStep& step) {
      return std::ranges::any_of(step.plan.accesses, [&](const locking::Access& access) {
        return remedy::intrudes_on(search, access);
      });
    });
    if (write != steps.end())
      all.push_back({at, {run, static_cast<std::size_t>(write - steps.begin())}});
  }
}

std::optional<std::vector<Guards::Intrusion>> Guards::intrusions_on(std::size_t kind) const {
  std::vector<Intrusion> all;
  for (const std::size_t run : mix_.played(kind)) {
    const remedy::Example& example = mix_.example(run);
    for (std::size_t i = 0; i < example.steps.size(); ++i) {
      const remedy::PlannedStep& step = example.steps[i];
      if (!step.plan.complete()) return std::nullopt;
      const Table* guarded = remedy::guarded_table(example, i);
      for (const locking::Access& search : step.plan.accesses) {
        if (!search.mode || search.definition == nullptr || !search.is_in_text() ||
            search.role == locking::Role::duplicate)
          continue;
        const bool changes_a_tree = remedy::nodes_of(*search.definition, mix_.catalog()) != nullptr;
        if (search.definition == guarded || changes_a_tree || remedy::needs_its_whole_range(step) ||
            copies_what_it_changes(example, i, search))
          add_intrusions({run, i}, search, all);
      }
    }
  }
  return all;
}

std::span<const workload::Acquisition> Guards::locks_until(remedy::Place at, bool with_its_own,
                                                           const Lineup& lineup) const {
  const std::size_t kind = mix_.runs()[at.example].kind;
  const std::size_t number = at.example - mix_.played(kind)[0];
  const TransactionSteps& steps = lineup[kind]->steps[number];
  const workload::Passage& passage = lineup[kind]->passages[0][number];
  const auto own =
      std::ranges::find(steps, mix_.example(at.example).steps[at.step].step.text, &Step::text);
  // A statement that an edit has changed is taken to hold nothing.
  const std::size_t trips =
      own == steps.end() ? 0
                         : static_cast<std::size_t>(own - steps.begin()) + (with_its_own ? 1 : 0);
  return std::span(passage.locks).first(trips == 0 ? 0 : passage.trips[trips - 1].end);
}

bool Guards::allow_read_committed(std::size_t kind, const Lineup& lineup) const {
  if (mix_.level_of(kind) != Isolation::repeatable_read) return false;
  const auto [known, is_new] = intrusions_.try_emplace(kind);
  if (is_new) known->second = intrusions_on(kind);
  return known->second && std::ranges::all_of(*known->second, [&](const Intrusion& intrusion) {
           const auto others = locks_until(intrusion.write, true, lineup);
           return std::ranges::any_of(
               locks_until(intrusion.search, false, lineup),
               [&](const workload::Acquisition& held) {
                 return is_on_a_record(held) &&
                        std::ranges::any_of(others, [&](const workload::Acquisition& other) {
                          return is_on_a_record(other) && workload::must_wait(other, held);
                        });
               });
         });
}

}  // namespace unknot::planning
