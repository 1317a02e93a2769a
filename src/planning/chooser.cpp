#include "planning/chooser.hpp"

#include <ranges>
#include <utility>

#include "remedy/meaning.hpp"
#include "remedy/remedies/parts.hpp"
#include "remedy/trees.hpp"

namespace unknot::planning {
namespace {

using locking::Access;

/// A search is measured in transactions played, so that it gives the same plan on any machine.
constexpr std::size_t usual_effort = 500'000;

std::vector<double> weights_of(const Mix& mix) {
  std::vector<double> weights;
  double total = 0;
  for (const workload::Kind& kind : mix.kinds()) total += static_cast<double>(kind.count);
  // An edit is work for a person, and a round trip in each run.
  for (const workload::Kind& kind : mix.kinds())
    weights.push_back(0.7 + (0.3 * static_cast<double>(kind.count * mix.kinds().size()) / total));
  return weights;
}

void for_each_access(const Mix& mix, std::size_t kind,
                     const std::function<void(const remedy::PlannedStep&, const Access&)>& visit) {
  for (const std::size_t shown : mix.shown(kind)) {
    for (const remedy::PlannedStep& step : mix.example(shown).steps) {
      for (const Access& access : step.plan.accesses) {
        if (access.definition != nullptr && access.locks()) visit(step, access);
      }
    }
  }
}

/// `change` for each of `kinds` alone, and for them all.
void offer(const std::vector<std::size_t>& kinds, const Draft& draft,
           const std::function<void(Choice&)>& change, std::vector<Amendment>& all) {
  Amendment together;
  for (const std::size_t kind : kinds) {
    change(together.emplace_back(kind, draft.choices[kind]).second);
    all.push_back({together.back()});
  }
  if (kinds.size() > 1) all.push_back(std::move(together));
}

/// Any edit shifts the timing, and so the count. One that is a cure does more.
bool ends_most_of(const Knot& knot, const Patch& patch, const Draft& draft) {
  std::ptrdiff_t before = 0;
  std::ptrdiff_t after = 0;
  for (const auto& [round, outcome] : patch.outcomes) {
    before += std::ranges::count(draft.outcomes[round].knots, knot);
    after += std::ranges::count(outcome.knots, knot);
  }
  return 2 * after < before;
}

}  // namespace

Chooser::Chooser(const Mix& mix, const Measures& measures, const std::vector<Sighting>& sightings,
                 Bench& bench)
    : mix_(mix),
      measures_(measures),
      sightings_(sightings),
      bench_(bench),
      ordering_(mix, measures, weights_of(mix)),
      is_troubled_(mix.kinds().size()),
      pinned_(mix.kinds().size()) {
  find_trouble();
  pin_cures();
  find_indexes();
  if (!indexes_.empty()) bench.add_indexes(indexes_);
}

void Chooser::find_trouble() {
  for (const auto& [knot, count] : bench_.original().knots()) {
    for (const Waiter& waiter : knot) {
      trouble_[waiter.table] += static_cast<double>(count);
      is_troubled_[waiter.kind] = true;
    }
  }
  for (const Sighting& sighting : sightings_) {
    for (const auto& [kinds, table] : sighting.parties) {
      if (table != nullptr) trouble_[table] += 1;
    }
  }
}

/// A scan locks the whole table, and so meets everybody.
void Chooser::find_indexes() {
  std::map<const Table*, Table> indexed;
  for (std::size_t kind = 0; kind < mix_.kinds().size(); ++kind) {
    for_each_access(mix_, kind, [&](const remedy::PlannedStep& /*step*/, const Access& access) {
      const Table* table = access.definition;
      if (!access.mode || !access.is_in_text() || access.limited || !trouble_.contains(table) ||
          (access.search != locking::Search::scan && !access.may_merge) ||
          is_governed({kind, table}) || measures_.owner_of_list(table) != nullptr ||
          has_name(mix_.subject().scenario().provenance.made_up, table->name))
        return;
      Table& own = indexed.try_emplace(table, *table).first->second;
      if (const std::optional<Index> index = remedy::missing_index(access, own)) {
        own.indexes.push_back(*index);
        indexes_.emplace_back(remedy::edit::AddIndex{table->name, *index});
      }
    });
  }
}

void Chooser::pin(std::size_t kind, const Table* table) {
  const Table* family = measures_.family_of(table);
  const Table* root = family != nullptr ? family : remedy::nodes_of(*table, mix_.catalog());
  const auto is_troubled = [&](const auto& entry) {
    return measures_.family_of(entry.first) == root ||
           remedy::nodes_of(*entry.first, mix_.catalog()) == root;
  };
  if (!remedy::has_lockable_rows(root) || std::ranges::none_of(trouble_, is_troubled)) return;
  pinned_[kind].locks[root] = Reach::root;
  add_once(pinned_tables_, root);
}

void Chooser::pin_cures() {
  for (std::size_t kind = 0; kind < mix_.kinds().size(); ++kind) {
    for_each_access(mix_, kind, [&](const remedy::PlannedStep& step, const Access& access) {
      const Table* table = access.definition;
      if (access.is_in_text() &&
          (access.action != locking::Action::read || access.mode == LockMode::exclusive))
        pin(kind, table);
      if (!trouble_.contains(table)) return;
      pinned_[kind].splits |= measures_.split_of(kind) != nullptr;
      const Table* owner = measures_.owner_of_list(table);
      if (owner == nullptr || !remedy::shifts_a_range(step) || is_governed({kind, table})) return;
      pinned_[kind].locks[owner] = Reach::owner;
      add_once(pinned_tables_, owner);
    });
    if (pinned_[kind].splits) pinned_[kind] = {.splits = true};
  }
}

Tables Chooser::roots_of(std::size_t kind) const {
  Tables tables;
  for (const auto& [table, reach] : pinned_[kind].locks) {
    if (reach == Reach::root) tables.push_back(table);
  }
  return tables;
}

bool Chooser::is_governed(const Waiter& waiter) const {
  return pinned_[waiter.kind].splits ||
         std::ranges::any_of(pinned_[waiter.kind].locks, [&](const auto& lock) {
           return lock.second == Reach::root &&
                  (measures_.family_of(waiter.table) == lock.first ||
                   remedy::nodes_of(*waiter.table, mix_.catalog()) == lock.first);
         });
}

/// The tables that are worth a try at the head of the order: where most wait, or on whose children.
Tables Chooser::leaders() const {
  constexpr std::size_t max_leaders = 5;
  std::map<const Table*, double> merits = trouble_;
  for (const auto& [table, count] : trouble_) {
    for (const Table* parent : measures_.parents_of(table)) merits[parent] += count;
  }
  Tables tables;
  for (const auto& [table, merit] : merits) {
    if (remedy::has_lockable_rows(table) && !has(pinned_tables_, table)) tables.push_back(table);
  }
  std::ranges::stable_sort(tables, std::greater(),
                           [&](const Table* table) { return merits.at(table); });
  tables.resize(mix_.is_large() ? 0 : std::min(tables.size(), max_leaders));
  return tables;
}

bool Chooser::fits(std::size_t kind, const Choice& choice, const Order& order) const {
  try {
    for (const std::size_t shown : mix_.shown(kind))
      std::ignore = measures_.edits_for(shown, choice, order);
    return true;
  } catch (const remedy::DoesNotFit&) {
    return false;
  }
}

/// Each part of what the order asks, as far as it fits.
void Chooser::comply(std::size_t kind, const Order& order, Choice& choice) {
  Choice wanted = choice;
  ordering_.comply(kind, order, wanted);
  const auto fits = [&](const Choice& other) { return this->fits(kind, other, order); };
  std::erase_if(wanted.locks, [&](const auto& lock) {
    return !choice.locks.contains(lock.first) && is_governed({kind, lock.first});
  });
  std::erase_if(wanted.sorted, [&](const Table* table) { return is_governed({kind, table}); });
  if (wanted == choice || fits(wanted)) {
    choice = std::move(wanted);
    return;
  }
  for (const Table* table : wanted.sorted) {
    Choice more = choice;
    add_once(more.sorted, table);
    if (fits(more)) choice = std::move(more);
  }
  for (const auto& lock : wanted.locks) {
    Choice more = choice;
    if (more.locks.insert(lock).second && fits(more)) choice = std::move(more);
  }
}

/// With a leader, each kind that comes to its children locks their owners first.
Draft Chooser::start_with(const Table* leader, bool with_order) {
  Tables first = pinned_tables_;
  if (leader != nullptr) first.push_back(leader);
  const Order order = ordering_.order_after(first);
  std::vector<Choice> choices = pinned_;
  for (std::size_t kind = 0; kind < choices.size(); ++kind) {
    if ((!is_troubled_[kind] && !mix_.is_large()) || choices[kind].splits) continue;
    const bool has_its_children =
        std::ranges::any_of(ordering_.tables_of(kind), [&](const Table* table) {
          return has(measures_.parents_of(table), leader) && trouble_.contains(table) &&
                 !is_governed({kind, table});
        });
    for (const Reach reach : {Reach::owner, Reach::owners}) {
      if (!has_its_children || choices[kind].locks.contains(leader)) break;
      try {
        if (!measures_.wanted(mix_.shown(kind)[0], *leader, reach).empty() &&
            fits(kind, {.locks = {{leader, reach}}}, order))
          choices[kind].locks.emplace(leader, reach);
      } catch (const remedy::DoesNotFit&) {
        break;
      }
    }
    if (with_order) comply(kind, order, choices[kind]);
  }
  return bench_.draft_of(order, std::move(choices));
}

std::vector<Choice> Chooser::lighter_than(std::size_t kind, const Draft& draft) const {
  const Choice& choice = draft.choices[kind];
  const Order& order = draft.order;
  std::vector<Choice> all;
  for (const auto& [table, reach] : choice.locks) {
    if (pinned_[kind].locks.contains(table)) continue;
    // The few runs that each of many kinds gets may not meet where they could.
    if (mix_.is_large() && ordering_.comes_late_to(kind, table, order)) continue;
    all.emplace_back(choice).locks.erase(table);
    if (!has(choice.sorted, table) && !measures_.sorts(mix_.shown(kind)[0], *table).empty())
      all.emplace_back(all.back()).sorted.push_back(table);
    if (reach == Reach::owners) all.emplace_back(choice).locks[table] = Reach::owner;
    if (reach != Reach::named) all.emplace_back(choice).locks[table] = Reach::named;
  }
  for (const Table* table : choice.sorted) std::erase(all.emplace_back(choice).sorted, table);
  if (choice.inserts_first) all.emplace_back(choice).inserts_first = false;
  if (choice.skips) all.emplace_back(choice).skips = false;
  if (choice.reads_committed) all.emplace_back(choice).reads_committed = false;
  return all;
}

bool Chooser::prune(Draft& draft, bool is_strict) {
  bool has_changed = false;
  for (std::size_t kind = 0; kind < draft.choices.size() && has_effort(); ++kind) {
    std::vector<Choice> lighter = lighter_than(kind, draft);
    for (std::size_t i = 0; i < lighter.size(); ++i) {
      const Version* version = bench_.version_of(kind, lighter[i], draft.order);
      const bool is_the_same = version == draft.lineup[kind];
      const bool is_lighter = version != nullptr && version->edits < draft.lineup[kind]->edits;
      auto patch =
          bench_.patch_for(draft, {{kind, lighter[i]}},
                           bench_.cost_of(draft.totals) +
                               (is_lighter && is_strict ? bench_.noise_in(draft, {kind}) : 0));
      if (!patch && !is_the_same) continue;
      patch ? std::move(*patch).apply_to(draft) : void(draft.choices[kind] = lighter[i]);
      has_changed |= !is_the_same;
      lighter = lighter_than(kind, draft);
      i = SIZE_MAX;
    }
  }
  return has_changed;
}

std::vector<Amendment> Chooser::amendments_for(const Knot& knot, const Draft& draft) const {
  std::vector<std::size_t> kinds;
  Tables awaited;
  Tables tables;
  for (const Waiter& waiter : knot) {
    if (!is_governed(waiter)) add_once(kinds, waiter.kind);
    add_once(awaited, waiter.table);
    add_once(tables, waiter.table);
    for (const Table* parent : measures_.parents_of(waiter.table)) add_once(tables, parent);
  }
  // A row that they all come to later may keep them apart, if they lock it first.
  for (const Table* table : ordering_.tables_of(knot[0].kind)) {
    const auto comes_to_it = [&](const Waiter& waiter) {
      return has(ordering_.tables_of(waiter.kind), table) && draft.order.contains(waiter.table) &&
             draft.order.at(table) < draft.order.at(waiter.table);
    };
    if (std::ranges::all_of(knot, comes_to_it)) add_once(tables, table);
  }
  std::vector<Amendment> all;
  offer(kinds, draft, [](Choice& choice) { choice.skips = true; }, all);
  offer(kinds, draft, [](Choice& choice) { choice.inserts_first = true; }, all);
  for (const Table* table : awaited)
    offer(kinds, draft, [&](Choice& choice) { add_once(choice.sorted, table); }, all);
  for (const Table* table : tables) {
    if (!draft.order.contains(table)) continue;
    for (const Reach reach : {Reach::named, Reach::found, Reach::owner, Reach::owners}) {
      const auto lock = [&](Choice& choice) {
        Reach& own = choice.locks.try_emplace(table, reach).first->second;
        own = std::max(own, reach);
      };
      offer(kinds, draft, lock, all);
      if (reach != Reach::owner || has(awaited, table)) continue;
      offer(
          kinds, draft, [&](Choice& choice) { lock(choice), choice.reads_committed = true; }, all);
    }
  }
  offer(kinds, draft, [](Choice& choice) { choice.reads_committed = true; }, all);
  return all;
}

std::optional<Patch> Chooser::cure_for(const Knot& knot, const Draft& draft,
                                       std::set<Lineup>& tried) {
  std::vector<std::size_t> kinds;
  for (const Waiter& waiter : knot) kinds.push_back(waiter.kind);
  const double limit = bench_.cost_of(draft.totals) - (0.5 * bench_.noise_in(draft, kinds));
  std::optional<Patch> best;
  for (Amendment& amendment : amendments_for(knot, draft)) {
    Lineup versions;
    std::erase_if(amendment, [&](const auto& entry) {
      const Version* version = bench_.version_of(entry.first, entry.second, draft.order);
      if (version != nullptr && version != draft.lineup[entry.first]) versions.push_back(version);
      return version == nullptr || version == draft.lineup[entry.first];
    });
    if (!tried.insert(versions).second) continue;
    auto patch =
        bench_.patch_for(draft, std::move(amendment), best ? bench_.cost_of(best->totals) : limit);
    if (patch && ends_most_of(knot, *patch, draft)) best = std::move(patch);
  }
  return best;
}

bool Chooser::mend(Draft& draft) {
  bool has_changed = false;
  std::set<Lineup> tried;
  std::set<std::size_t> changed;
  std::vector<std::pair<Knot, std::size_t>> knots = draft.knots();
  std::ranges::stable_partition(
      knots, [this](const auto& entry) { return bench_.was_logged(entry.first); });
  for (const auto& [knot, count] : knots) {
    if (!has_effort()) break;
    // A change since may have ended it.
    const auto is_changed = [&](const Waiter& waiter) { return changed.contains(waiter.kind); };
    const auto has_it = [&](const Outcome& outcome) { return has(outcome.knots, knot); };
    if (std::ranges::any_of(knot, is_changed) && std::ranges::none_of(draft.outcomes, has_it))
      continue;
    std::optional<Patch> best = cure_for(knot, draft, tried);
    if (!best) continue;
    for (const auto& [kind, choice] : best->amendment) changed.insert(kind);
    std::move(*best).apply_to(draft);
    has_changed = true;
  }
  return has_changed;
}

void Chooser::improve(Draft& draft) {
  while (has_effort() && mend(draft)) prune(draft);
}

/// Takes an edit that the model has no use for, as long as it has nothing against it.
void Chooser::tolerate(std::size_t kind, const Choice& choice, Draft& draft) {
  Draft::Totals tolerable = draft.totals;
  tolerable.edits += 4;
  tolerable.deadlocks += 1 + bench_.noise_in(draft, {kind});
  tolerable.time *= 1.05;
  if (auto patch = bench_.patch_for(draft, {{kind, choice}}, bench_.cost_of(tolerable)))
    std::move(*patch).apply_to(draft);
}

/// A logged deadlock may need rows that are not among those made up. Its parties keep the order all
/// the same.
void Chooser::heed(const Sighting& sighting, Draft& draft) {
  const Pattern pattern = sighting.group->pattern;
  if (bench_.has_played(sighting) ||
      (pattern != Pattern::opposite_order && pattern != Pattern::lock_upgrade))
    return;
  for (const auto& [kinds, table] : sighting.parties) {
    if (kinds.size() != 1 || !draft.order.contains(table) || is_governed({kinds[0], table}))
      continue;
    Choice whole = draft.choices[kinds[0]];
    comply(kinds[0], draft.order, whole);
    Choice choice = draft.choices[kinds[0]];
    if (whole.locks.contains(table) && choice.locks.emplace(table, whole.locks.at(table)).second)
      tolerate(kinds[0], choice, draft);
  }
}

Draft Chooser::choose() {
  constexpr std::size_t finalists = 3;
  const std::size_t count = mix_.kinds().size();
  const std::size_t effort = mix_.is_large() ? 300 * count : usual_effort;
  const auto cost_of = [this](const Draft& draft) { return bench_.cost_of(draft.totals); };
  Tables heads = leaders();
  heads.insert(heads.begin(), nullptr);
  std::vector<Draft> drafts;
  std::set<Lineup> starts;
  for (const Table* leader : heads) {
    for (const bool with_order : {true, false}) {
      if (leader == nullptr && !with_order) continue;
      Draft draft = start_with(leader, with_order);
      if (!starts.insert(draft.lineup).second) continue;
      allow(effort / 3);
      prune(draft);
      allow(effort / 4);
      mend(draft);
      drafts.push_back(std::move(draft));
    }
  }
  std::ranges::stable_sort(drafts, {}, cost_of);
  drafts.resize(std::min(drafts.size(), finalists));
  for (Draft& draft : drafts) {
    allow(effort);
    prune(draft);
    improve(draft);
  }
  std::ranges::stable_sort(drafts, {}, cost_of);
  Draft best = std::move(drafts[0]);
  runners_up_.assign(drafts.begin() + 1, drafts.end());
  bench_.probe(best);
  allow(effort / 2);
  improve(best);
  allow(effort / 2);
  prune(best, true);
  for (const Sighting& sighting : sightings_) heed(sighting, best);
  return best;
}

std::vector<Draft> Chooser::alternatives_to(const Draft& draft,
                                            const std::vector<std::size_t>& victims) {
  std::vector<Draft> all;
  const auto keep = [&](Draft other) {
    if (other.lineup != draft.lineup &&
        !has(all | std::views::transform(&Draft::lineup), other.lineup))
      all.push_back(std::move(other));
  };
  // The model's rows do not change as a server's do, so it may have dropped an edit that is needed.
  Draft stricter = draft;
  bench_.cheapen_edits(0.25);
  for (const std::size_t kind : victims) {
    if (!roots_of(kind).empty()) continue;
    Choice choice = stricter.choices[kind];
    comply(kind, draft.order, choice);
    tolerate(kind, choice, stricter);
    choice = stricter.choices[kind];
    choice.reads_committed = true;
    tolerate(kind, choice, stricter);
  }
  Draft thorough = draft;
  allow(usual_effort / 2);
  improve(thorough);
  keep(std::move(thorough));
  keep(std::move(stricter));
  for (const Draft& other : std::exchange(runners_up_, {}))
    keep(bench_.draft_of(other.order, other.choices));
  return all;
}

}  // namespace unknot::planning
