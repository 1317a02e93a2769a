#include "planning/judge.hpp"

#include <set>
#include <utility>

#include "remedy/editor.hpp"

namespace unknot::planning {
namespace {

sql::Catalog with_indexes(const sql::Catalog& catalog, const Edits& indexes) {
  if (indexes.empty()) return catalog;
  Scenario scenario{.tables = catalog.schema().tables,
                    .triggers = catalog.schema().triggers,
                    .routines = catalog.schema().routines};
  for (const remedy::Edit& edit : indexes) {
    const auto& add = std::get<remedy::edit::AddIndex>(edit);
    remedy::find_table(scenario, add.table)->indexes.push_back(add.index);
  }
  return remedy::catalog_of(scenario);
}

/// The tables of `order` that an example locks or is to lock, in that order.
Tables own_order(const remedy::Example& example, const Choice& choice, const Order& order) {
  Tables tables;
  for (const auto& [table, reach] : choice.locks) tables.push_back(table);
  for (const remedy::PlannedStep& step :
       tables.empty() ? std::span<const remedy::PlannedStep>() : example.steps) {
    for (const locking::Access& access : step.plan.accesses) {
      if (access.locks() && order.contains(access.definition)) add_once(tables, access.definition);
    }
  }
  std::ranges::stable_sort(tables, {}, [&](const Table* table) { return order.at(table); });
  return tables;
}

}  // namespace

Judge::Judge(const Mix& mix, const Measures& measures, const std::vector<Stage>& stages,
             const Edits& indexes)
    : mix_(mix),
      measures_(measures),
      queueing_(workload::queueing_of(mix.subject().scenario().provenance.version)),
      traffic_(queueing_) {
  const sql::Catalog catalog = with_indexes(mix.catalog(), indexes);
  for (const Stage& rows : stages)
    stages_.emplace_back(
        catalog, locking::Session{.version = mix.subject().scenario().provenance.version}, rows);
  for (std::size_t kind = 0; kind < mix.kinds().size(); ++kind) rehearse(kind);
  for (workload::Simulation& stage : stages_) stage.number_entries();
}

/// Each entry that a run may add has to have its place before any locks are compared. Sorted, a
/// run gives its new rows other numbers.
void Judge::rehearse(std::size_t kind) {
  Tables filled;
  for (const std::size_t shown : mix_.shown(kind)) {
    for (const remedy::PlannedStep& step : mix_.example(shown).steps) {
      if (const Table* table = step.plan.tree().into.definition) add_once(filled, table);
    }
  }
  std::erase_if(filled, [&](const Table* table) {
    return std::ranges::all_of(mix_.shown(kind), [&](std::size_t shown) {
      return measures_.sorts(shown, *table).empty();
    });
  });
  for (const std::size_t run : mix_.played(kind)) {
    std::vector<Edits> ways(1);
    for (const Table* table : filled) ways.push_back(measures_.sorts(run, *table));
    for (const Edits& edits : ways) {
      const TransactionSteps steps = remedy::edited_steps(mix_.subject(), run, edits);
      for (std::size_t stage = 0; stage < stages_.size(); ++stage)
        passage_of(run, steps, mix_.level_of(kind), stage);
    }
  }
}

workload::Passage Judge::passage_of(std::size_t run, const TransactionSteps& steps, Isolation level,
                                    std::size_t stage) {
  workload::Simulation& simulation = stages_[stage];
  std::vector<const Trip*> trips;
  std::deque<Trip> own;
  remedy::Lists lists;
  for (const Step& step : steps) {
    if (step.kind == StepKind::commit) {
      trips.push_back(
          &own.emplace_back(1, locking::Plan{{.tree = {.command = sql::Command::commit}}}));
    } else if (step.kind == StepKind::collect || !lists.empty()) {
      trips.push_back(&own.emplace_back());
      for (sql::Statement& statement :
           remedy::statements_for(remedy::ParsedStep(step), lists, simulation))
        append(own.back(), simulation.trip_of(std::move(statement), level));
      if (step.kind == StepKind::collect && own.back().empty()) age(step, run, lists);
    } else {
      const auto [known, is_new] = trips_.try_emplace({step.text, level});
      if (is_new) {
        sql::Statement statement = sql::parse_statement(step.text);
        statement.ignores |= step.tolerant;
        known->second = simulation.trip_of(std::move(statement), level);
      }
      trips.push_back(&known->second);
    }
  }
  return simulation.passage_of(trips, level, run);
}

/// In some runs a read of keys misses a row, as it does if another transaction has just added that.
void Judge::age(const Step& lookup, std::size_t run, remedy::Lists& lists) const {
  constexpr std::size_t one_in = 11;
  if (run % one_in != 0) return;
  const remedy::ParsedStep read(lookup);
  std::vector<sql::Row>& keys = lists[read.statement.query.into.at(0)];
  if (!keys.empty() && measures_.may_go_stale(mix_.subject().prediction().plan(read)))
    keys.pop_back();
}

const Version* Judge::version_of(std::size_t kind, const Choice& choice, const Order& order) {
  const auto [known, is_new] = by_choice_.try_emplace(
      {kind, choice, own_order(mix_.example(mix_.shown(kind)[0]), choice, order)});
  try {
    if (is_new) known->second = make_version(kind, choice, order);
  } catch (const remedy::DoesNotFit&) {
    return nullptr;
  }
  return known->second;
}

const Version* Judge::make_version(std::size_t kind, const Choice& choice, const Order& order) {
  Version version{.level =
                      choice.reads_committed ? Isolation::read_committed : mix_.level_of(kind)};
  auto text = static_cast<std::uint64_t>(version.level);
  for (const std::size_t shown : mix_.shown(kind)) {
    const Edits edits = measures_.edits_for(shown, choice, order);
    version.edits = std::max(version.edits, static_cast<double>(edits.size()));
    for (const remedy::EditedStep& line : remedy::edited_code(mix_.subject(), shown, edits))
      text = quick_hash(line.step.text, quick_hash(line.type, text));
  }
  // Another level changes the meaning of each statement, so it loses a tie.
  version.edits += version.level == mix_.level_of(kind) ? 0 : 1.25;
  if (const auto known = versions_.find({kind, text}); known != versions_.end())
    return &known->second;
  version.passages.resize(stages_.size());
  for (const std::size_t run : mix_.played(kind)) {
    version.steps.push_back(
        remedy::edited_steps(mix_.subject(), run, measures_.edits_for(run, choice, order)));
    for (std::size_t stage = 0; stage < stages_.size(); ++stage)
      traffic_.admit(version.passages[stage].emplace_back(
          passage_of(run, version.steps.back(), version.level, stage)));
  }
  constexpr std::size_t as_many_plays = 60;
  effort_ += as_many_plays * version.steps.size();
  return &(versions_[{kind, text}] = std::move(version));
}

const workload::Passage& Judge::passage_in(const Lineup& lineup, std::size_t run,
                                           std::size_t stage) const {
  const std::size_t kind = mix_.runs()[run].kind;
  return lineup[kind]->passages[stage][run - mix_.played(kind)[0]];
}

Outcome Judge::play(const Round& round, std::uint64_t seed, const Lineup& lineup) {
  std::vector<const workload::Passage*> passages;
  passages.reserve(round.runs.size());
  for (const std::size_t run : round.runs)
    passages.push_back(&passage_in(lineup, run, round.stage));
  effort_ += passages.size();
  constexpr unsigned seldom = 200;
  const workload::RoundResult result = traffic_.play(passages, seed, round.is_a_duel ? 2 : seldom);
  Outcome outcome{.time = round.is_a_duel ? 0 : result.time};
  for (const workload::Jam& jam : result.jams) {
    Knot& knot = outcome.knots.emplace_back();
    for (const auto [place, lock] : jam)
      knot.push_back({mix_.runs()[round.runs[place]].kind,
                      mix_.catalog().table(passages[place]->tables[lock]->name)});
    std::ranges::sort(knot);
  }
  return outcome;
}

std::vector<Crossing> Judge::crossings(const Lineup& lineup) {
  std::vector<Crossing> found;
  std::set<std::array<Waiter, 2>> seen;
  for (std::size_t stage = 0; stage < stages_.size(); ++stage) {
    std::vector<workload::Locker> lockers;
    std::vector<std::size_t> starts;  // Of each locker, among its passage's locks.
    for (std::size_t run = 0; run < mix_.played_count(); ++run) {
      const workload::Passage& passage = passage_in(lineup, run, stage);
      auto first = passage.locks.begin();
      for (const workload::Passage::Trip& trip : passage.trips) {
        const auto end = passage.locks.begin() + static_cast<std::ptrdiff_t>(trip.end);
        if (!trip.commits) continue;
        starts.push_back(static_cast<std::size_t>(first - passage.locks.begin()));
        lockers.push_back({{std::exchange(first, end), end}, run});
      }
    }
    const auto note = [&](workload::Position a, workload::Position b) {
      if (a.locker > b.locker) return;
      Crossing crossing{{.stage = stage, .is_a_duel = true}};
      for (std::size_t side = 0; side < 2; ++side) {
        const workload::Position at = side == 0 ? a : b;
        const std::size_t run =
            crossing.duel.runs.emplace_back(lockers[at.locker].runner.value_or(0));
        const workload::Passage& passage = passage_in(lineup, run, stage);
        const std::size_t lock = starts[at.locker] + at.lock;
        crossing.waiters.at(side) = {mix_.runs()[run].kind,
                                     mix_.catalog().table(passage.tables[lock]->name)};
        crossing.steps.at(side) = static_cast<std::size_t>(
            std::ranges::upper_bound(passage.trips, lock, {}, &workload::Passage::Trip::end) -
            passage.trips.begin());
      }
      if (seen.insert(crossing.waiters).second) found.push_back(std::move(crossing));
    };
    constexpr std::size_t effort_for_each = 10'000;
    // What it has no effort left for, the mix still plays.
    std::ignore = workload::for_each_crossing(
        lockers, {.queueing = queueing_, .effort = effort_for_each * lockers.size()}, note);
  }
  std::ranges::stable_sort(found, {}, &Crossing::kinds);
  return found;
}

}  // namespace unknot::planning
