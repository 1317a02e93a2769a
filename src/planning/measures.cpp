#include "planning/measures.hpp"

#include "planning/lookups.hpp"
#include "remedy/meaning.hpp"
#include "remedy/remedies/parts.hpp"
#include "remedy/remedies/wanted_rows.hpp"
#include "remedy/trees.hpp"
#include "remedy/turns.hpp"

namespace unknot::planning {
namespace {

using locking::Access;
using locking::Action;
using remedy::DoesNotFit;
using remedy::Example;
using remedy::PlannedStep;
using remedy::WantedLock;
namespace edit = remedy::edit;

/// The primary keys that it puts into `table`: where it may meet a row, or else where it may not.
/// One that it has deleted before was there all along.
std::vector<sql::Row> keys_inserted(const Example& example, const Table& table, bool may_meet) {
  std::vector<sql::Row> keys;
  std::vector<sql::Row> deleted;
  for (const PlannedStep& step : example.steps) {
    for (const Access& access : step.plan.accesses) {
      if (access.definition != &table) continue;
      for (sql::Row& key : remedy::keys_in(access.filter, table.clustered_index()->columns())) {
        if (access.action == Action::remove) {
          deleted.push_back(std::move(key));
        } else if (access.action == Action::insert && !has(deleted, key) &&
                   (step.statement.upsert || step.statement.ignores) == may_meet) {
          keys.push_back(std::move(key));
        }
      }
    }
  }
  return keys;
}

/// The rows of `table` that it reads by primary key.
std::vector<sql::Row> keys_read_by(const Example& example, const Table& table) {
  std::vector<sql::Row> keys;
  for (const PlannedStep& step : example.steps) {
    for (const Access& access : step.plan.accesses) {
      if (access.definition != &table || access.action != Action::read) continue;
      for (const sql::Row& key : remedy::keys_in(access.filter, table.clustered_index()->columns()))
        add_once(keys, key);
    }
  }
  return keys;
}

bool locks_exclusively(const Example& example, const Table& table) {
  return std::ranges::any_of(example.steps, [&](const PlannedStep& step) {
    return std::ranges::any_of(step.plan.accesses, [&](const Access& access) {
      return access.definition == &table && access.mode == LockMode::exclusive;
    });
  });
}

/// Whether it is on that one row, by its primary key, and on no other.
bool is_only_on(const PlannedStep& step, const WantedLock& lock) {
  if (step.plan.accesses.size() != 1 || step.plan.accesses[0].definition != lock.table)
    return false;
  return lock.keys.size() == 1 && lock.lookups.empty() && lock.ranges.empty() && !lock.fixed &&
         remedy::keys_in(step.plan.accesses[0].filter, lock.table->clustered_index()->columns()) ==
             lock.keys;
}

/// The first step that locks `table`, or one that comes after it.
std::size_t last_place_for(const Table& table, const Example& example, const Order& order) {
  const auto is_not_before = [&](const Access& access) {
    const auto rank = order.find(access.definition);
    return access.locks() && rank != order.end() && rank->second >= order.at(&table);
  };
  std::size_t place = 0;
  while (place + 1 < example.steps.size() && example.steps[place].plan.complete() &&
         std::ranges::none_of(example.steps[place].plan.accesses, is_not_before))
    ++place;
  return place;
}

/// The last step before `place` that locks something.
std::size_t after_last_lock(const Example& example, std::size_t place) {
  while (place > 0 && !example.steps[place - 1].locks()) --place;
  return place;
}

/// Those of which all the logs name one row: a type, a tenant, a setting.
Tables singletons_in(const Mix& mix) {
  std::map<std::string, std::set<std::string_view>> keys;
  for (const workload::Kind& kind : mix.kinds()) {
    for (const workload::Form& form : kind.forms) {
      for (std::size_t i = 0; i < form.parameters.size(); ++i) {
        for (const workload::Values& run : form.runs) {
          if (form.parameters[i].label.refers)
            keys[form.parameters[i].label.domain.table].insert(run[i]);
        }
      }
    }
  }
  Tables tables;
  for (const auto& [name, values] : keys) {
    if (values.size() == 1) tables.push_back(mix.catalog().table(name));
  }
  return tables;
}

void add_without_repeats(Edits& edits, Edits more) {
  for (remedy::Edit& edit : more) {
    const auto is_the_same = [&](const remedy::Edit& other) {
      const auto* read = std::get_if<edit::ReadFirst>(&other);
      return read != nullptr && read->at.step == remedy::place_of(edit)->step;
    };
    if (!std::holds_alternative<edit::ReadFirst>(edit) || std::ranges::none_of(edits, is_the_same))
      edits.push_back(std::move(edit));
  }
}

}  // namespace

Measures::Measures(const Mix& mix) : mix_(mix), subject_(&mix.subject()) {
  Tables written;
  Tables locked;
  for (std::size_t i = mix.played_count(); i < mix.runs().size(); ++i) {
    for (const PlannedStep& step : mix.example(i).steps) note(step, written, locked);
  }
  singletons_ = singletons_in(mix);
  std::erase_if(singletons_, [&](const Table* table) { return has(written, table); });
  for (const Table& table : mix.catalog().schema().tables) {
    const bool is_contested = has(written, &table) && has(locked, &table);
    if (is_contested) contested_.push_back(&table);
    families_[&table] = planning::family_of(table, mix.catalog());
    Tables& parents = parents_[&table];
    for (const Column& column : table.columns) {
      const Table* parent = workload::parent_by(table, column.name, mix.catalog());
      if (!remedy::has_lockable_rows(parent) || parent == &table) continue;
      add_once(parents, parent);
      if (is_contested) add_once(children_[parent], &table);
    }
  }
  for (std::size_t i = mix.played_count(); i < mix.runs().size(); ++i) note_parents(i);
}

Measures Measures::on(const remedy::Subject& subject) const {
  Measures copy = *this;
  copy.subject_ = &subject;
  return copy;
}

/// No name tells where an `object_id` points. A key that is read and then written there does.
void Measures::note_parents(std::size_t shown) {
  const workload::Form& form = mix_.form_of(mix_.runs()[shown]);
  for (std::size_t i = 0; i < form.statements.size(); ++i) {
    const PlannedStep& step = mix_.example(shown).steps[i];
    const Table* child = step.locks() ? mix_.catalog().table(step.table) : nullptr;
    for (const std::size_t number :
         child != nullptr ? form.statements[i].parameters : std::vector<std::size_t>()) {
      const workload::Parameter& key = form.parameters[number];
      const Table* parent = key.picks_rows && !key.is_new && !key.is_constant
                                ? mix_.catalog().table(key.label.domain.table)
                                : nullptr;
      if (remedy::has_lockable_rows(parent) && parent != child &&
          !has(parents_.at(parent), child) &&
          parent->clustered_index()->has_column(key.label.domain.column) &&
          !keys_read_by(mix_.example(shown), *parent).empty())
        add_once(parents_.at(child), parent);
    }
  }
}

void Measures::note(const PlannedStep& step, Tables& written, Tables& locked) {
  for (const Access& access : step.plan.accesses) {
    if (access.mode) add_once(locked, access.definition);
    if (access.action == Action::insert) changing_.emplace(access.definition, "");
    for (const std::string& column : access.changed) changing_.emplace(access.definition, column);
    if (access.action != Action::read || access.mode == LockMode::exclusive)
      add_once(written, access.definition);
  }
  const Access* shift = remedy::shifts_a_range(step) ? remedy::search_of(step) : nullptr;
  if (shift == nullptr || shift->definition == nullptr) return;
  for (const Column& column : shift->definition->columns) {
    const Table* parent = workload::parent_by(*shift->definition, column.name, mix_.catalog());
    if (remedy::has_lockable_rows(parent) && parent != shift->definition &&
        !remedy::keys_in(shift->filter, {column.name}).empty())
      list_owners_.emplace(shift->definition, parent);
  }
}

bool Measures::may_go_stale(const locking::Plan& lookup) const {
  return std::ranges::any_of(lookup.accesses, [&](const Access& access) {
    const Table* table = mix_.catalog().table(access.table);
    if (access.search == locking::Search::unique || access.filter.empty()) return false;
    return changing_.contains({table, ""}) ||
           std::ranges::any_of(access.filter[0], [&](const locking::Comparison& part) {
             return changing_.contains({table, part.column});
           });
  });
}

const Table* Measures::owner_of_list(const Table* table) const {
  const auto found = list_owners_.find(table);
  return found == list_owners_.end() ? nullptr : found->second;
}

bool Measures::knows_its_tree(const Table& nodes) const {
  const auto [known, is_new] = known_trees_.try_emplace(&nodes, true);
  for (std::size_t i = mix_.played_count(); is_new && known->second && i < mix_.runs().size();
       ++i) {
    const Example& example = mix_.example(i);
    if (std::ranges::none_of(example.steps,
                             [&](const PlannedStep& step) { return step.locks_in(&nodes); }))
      continue;
    try {
      remedy::lock_at(mix_.subject(), {i, 0},
                      remedy::root_lock_of(nodes, mix_.subject(), example, true));
    } catch (const DoesNotFit&) {
      known->second = false;
    }
  }
  return known->second;
}

WantedLock Measures::root_for(std::size_t example, const Table& table) const {
  if (family_of(&table) != &table)
    return remedy::root_lock_of(table, *subject_, example_at(example), knows_its_tree(table));
  Tables members = contested_;
  std::erase_if(members, [&](const Table* member) { return family_of(member) != &table; });
  return remedy::family_lock_of(table, members, *subject_, example_at(example));
}

WantedLock Measures::wanted(std::size_t example, const Table& table, Reach reach) const {
  if (!remedy::has_lockable_rows(&table)) throw DoesNotFit("it has no key");
  const Example& own = example_at(example);
  WantedLock lock =
      reach == Reach::root
          ? root_for(example, table)
          : remedy::rows_wanted(table, keys_inserted(own, table, true), *subject_, example).lock;
  const std::vector<sql::Row> new_keys = keys_inserted(own, table, false);
  std::erase_if(lock.keys, [&](const sql::Row& key) { return has(new_keys, key); });
  if ((reach == Reach::owner || reach == Reach::owners) && lock.empty())
    lock.keys = keys_read_by(own, table);
  if (reach == Reach::named || (reach == Reach::owner && !lock.keys.empty())) lock.lookups.clear();
  if (reach != Reach::root && has(singletons_, &table) && !locks_exclusively(own, table))
    throw DoesNotFit("all transactions would wait for one row");
  if (const auto children = children_.find(&table);
      reach == Reach::owners && children != children_.end())
    append(lock.lookups, remedy::lookups_of_owners(table, children->second, *subject_, own));
  if (reach != Reach::root) add_stretches(lock, own, mix_.catalog());
  condense(lock.lookups, *subject_, own);
  if (reach < Reach::owner && !locks_exclusively(own, table)) lock.mode = sql::ReadLock::shared;
  lock.precedes_reads = remedy::nodes_of(table, mix_.catalog()) != nullptr ||
                        std::ranges::any_of(own.steps, [&](const PlannedStep& step) {
                          return remedy::shifts_a_range(step) &&
                                 owner_of_list(remedy::search_of(step)->definition) == &table;
                        });
  return lock;
}

/// A statement of its own serves, where one can: that saves a round trip.
Edits Measures::lock(std::size_t example, const WantedLock& wanted, const Order& order,
                     std::size_t& floor) const {
  const Example& own = example_at(example);
  const std::size_t place =
      wanted.precedes_reads ? floor : std::max(floor, last_place_for(*wanted.table, own, order));
  const std::size_t earliest = std::max(floor, after_last_lock(own, place));
  floor = place;
  const PlannedStep& next = own.steps[place];
  if (remedy::takes_it_already(next, wanted) && &next.plan.accesses[0] == remedy::search_of(next)) {
    floor = place + 1;
    return {};
  }
  for (std::size_t i = place + 1; wanted.mode == sql::ReadLock::exclusive && i-- > earliest;) {
    if (!own.steps[i].is(sql::Verb::select) || !is_only_on(own.steps[i], wanted)) continue;
    floor = i + 1;
    return {edit::SetLock{{example, i}, {{}}}};
  }
  for (std::size_t i = place + 1; i + 1 < own.steps.size(); ++i) {
    const PlannedStep& step = own.steps[i];
    if (!is_only_on(step, wanted) || !remedy::takes_it_already(step, wanted)) continue;
    bool may_move = subject_->first_place_for(step, own) <= place && !step.is(sql::Verb::remove) &&
                    std::ranges::count(own.steps, step.digest, &PlannedStep::digest) == 1;
    for (std::size_t passed = place; passed < i; ++passed)
      may_move = may_move && remedy::may_swap(*subject_, own, passed, i);
    if (may_move) return {edit::Move{{example, i}, place}};
  }
  return remedy::lock_at(*subject_, {example, place}, wanted);
}

Edits Measures::sorts(std::size_t example, const Table& table) const {
  const Example& own = example_at(example);
  Edits edits;
  for (std::size_t i = 0; i < own.steps.size(); ++i) {
    if (own.steps[i].statement.rows.size() > 1 &&
        own.steps[i].plan.tree().into.definition == &table)
      append(edits, remedy::sorted_rows(*subject_, {example, i}));
  }
  if (!edits.empty()) return edits;
  edits = remedy::sorted_loops(*subject_, example, table);
  // Other statements than the turns of a loop cannot be sorted by a line of code.
  std::erase_if(edits, [&](const remedy::Edit& sort) {
    const std::vector<edit::Sort::Item>& turns = std::get<edit::Sort>(sort).turns;
    return own.steps[turns[0].first].digest != own.steps[turns[1].first].digest;
  });
  return edits;
}

Edits Measures::unchecked_inserts(std::size_t example) const {
  Edits edits = remedy::unchecked_inserts(*subject_, example);
  for (const remedy::Edit& edit : edits) {
    const PlannedStep& check = example_at(example).steps[remedy::place_of(edit)->step];
    const auto uses_the_row = [&](const Example& other) {
      const auto same = std::ranges::find(other.steps, check.digest, &PlannedStep::digest);
      return std::any_of(same, other.steps.end(), [&](const PlannedStep& step) {
        return step.statement.writes() && !step.statement.inserts() && step.table == check.table;
      });
    };
    if (std::ranges::any_of(std::span(mix_.subject().examples()).subspan(mix_.played_count()),
                            uses_the_row))
      throw DoesNotFit("the check also locks a row that is then changed");
  }
  return edits;
}

const remedy::Fix* Measures::split_of(std::size_t kind) const {
  const auto [known, is_new] = splits_.try_emplace(kind);
  if (!is_new || !mix_.kinds()[kind].handles_messages)
    return known->second ? &*known->second : nullptr;
  std::vector<std::size_t> examples = mix_.played(kind);
  append(examples, mix_.shown(kind));
  Scenario scenario{.tables = mix_.subject().scenario().tables};
  for (const std::size_t example : examples)
    scenario.actors.push_back(mix_.subject().scenario().actors[example]);
  if (!remedy::has_independent_turns(scenario)) return nullptr;
  try {
    known->second = remedy::find_remedy("per_batch_ledger")->apply({std::move(scenario)});
  } catch (const DoesNotFit&) {
    return nullptr;
  }
  for (remedy::Edit& edit : known->second->edits) {
    if (auto* split = std::get_if<edit::Split>(&edit))
      split->first.example = examples[split->first.example];
  }
  return &*known->second;
}

Edits Measures::edits_for(std::size_t example, const Choice& choice, const Order& order) const {
  Edits edits;
  if (choice.splits) {
    std::ranges::copy_if(split_of(mix_.runs()[example].kind)->edits, std::back_inserter(edits),
                         [&](const remedy::Edit& edit) {
                           return remedy::place_of(edit).value_or(remedy::Place{example}).example ==
                                  example;
                         });
    return edits;
  }
  std::vector<std::pair<const Table*, Reach>> locks(choice.locks.begin(), choice.locks.end());
  std::ranges::stable_sort(locks, {}, [&](const auto& entry) { return order.at(entry.first); });
  std::size_t floor = 0;
  for (const auto& [table, reach] : locks) {
    if (const WantedLock rows = wanted(example, *table, reach); !rows.empty())
      add_without_repeats(edits, lock(example, rows, order, floor));
  }
  for (std::size_t i = 0; choice.skips && i < example_at(example).steps.size(); ++i)
    append(edits, remedy::unblocked_poll(*subject_, {example, i}));
  if (choice.inserts_first) append(edits, unchecked_inserts(example));
  for (const Table* table : choice.sorted) {
    for (remedy::Edit& sort : sorts(example, *table)) {
      const auto* loop = std::get_if<edit::Sort>(&sort);
      const auto is_inside = [&](const remedy::Edit& other) {
        const std::size_t step = remedy::place_of(other)->step;
        return loop != nullptr && step >= loop->first.step && step < loop->turns.back().end;
      };
      if (std::ranges::any_of(edits, is_inside)) throw DoesNotFit("the loop has another edit");
      edits.push_back(std::move(sort));
    }
  }
  return edits;
}

}  // namespace unknot::planning
