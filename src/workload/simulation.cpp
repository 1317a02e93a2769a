#include "workload/simulation.hpp"

#include <set>
#include <utility>

#include "sql/parser.hpp"
#include "workload/reasoning/execution.hpp"

namespace unknot::workload {
namespace {

using StatementPlans = std::vector<std::pair<std::size_t, locking::Plan>>;

/// A statement of several VALUES is one for each, since it takes all of a row's locks in turn.
Simulation::Trip plans_of(sql::Statement statement, const sql::Catalog& catalog,
                          const locking::Session& session) {
  Simulation::Trip plans;
  std::vector<std::vector<sql::Expression>> rows = std::exchange(statement.rows, {});
  for (std::vector<sql::Expression>& row : rows) {
    statement.rows = {std::move(row)};
    plans.push_back(locking::plan_locks(statement, catalog, session));
  }
  if (rows.empty()) plans.push_back(locking::plan_locks(std::move(statement), catalog, session));
  return plans;
}

StatementPlans plans_of(const Script& script, const sql::Catalog& catalog,
                        const locking::Session& session) {
  StatementPlans plans;
  for (std::size_t i = 0; i < script.statements.size(); ++i) {
    for (locking::Plan& plan : plans_of(script.statements[i], catalog, session))
      plans.emplace_back(i, std::move(plan));
  }
  return plans;
}

using UniqueKeys = std::set<std::pair<const Index*, std::string>>;

/// False for a row that a server would refuse as a duplicate.
bool claim_unique_keys(const Table& table, const sql::Row& row, UniqueKeys& taken) {
  UniqueKeys own;
  for (const Index& index : table.indexes) {
    std::string key;
    const bool is_whole = std::ranges::all_of(index.parts, [&](const IndexPart& part) {
      const sql::Value* value = value_in(row, part.column);
      if (value != nullptr) key += sql::quote_string(value->text);
      return value != nullptr && value->known() && value->kind != sql::Value::Kind::null;
    });
    if (index.unique && is_whole && taken.contains(*own.emplace(&index, key).first)) return false;
  }
  taken.merge(own);
  return true;
}

template <typename Item>
std::size_t number_of(const Item& item, std::vector<Item>& known) {
  add_once(known, item);
  return static_cast<std::size_t>(std::ranges::find(known, item) - known.begin());
}

/// The lockers of all scripts, and what each of their locks is for.
struct Lineup {
  std::vector<Locker> lockers{};
  std::vector<std::vector<Stall>> stalls{};
  std::vector<std::string> mutexes{};

  void add(const Script& script, std::size_t number, std::size_t runner, TakenLocks taken) {
    taken.boundaries.push_back(taken.locks.size());
    std::size_t first = 0;
    for (const std::size_t end : taken.boundaries) {
      Locker& locker = lockers.emplace_back(Locker{.runner = runner});
      std::vector<Stall>& own = stalls.emplace_back();
      for (const std::string& name : script.mutexes) {
        locker.locks.push_back({.entry = number_of(name, mutexes) + 1});
        own.push_back({number});
      }
      for (std::size_t i = first; i < end; ++i) {
        Acquisition& lock = locker.locks.emplace_back(taken.locks[i]);
        if (lock.until != SIZE_MAX) lock.until = lock.until - first + script.mutexes.size();
        own.push_back({number, taken.origins[i].statement, taken.origins[i].table});
      }
      first = end;
    }
  }

  [[nodiscard]] bool waits_for_an_earlier_statement(Position waiter, Position holder) const {
    const std::vector<Stall>& own = stalls[holder.locker];
    for (std::size_t lock = 0;
         lock < holder.lock && own[lock].statement < own[holder.lock].statement; ++lock) {
      const Acquisition& held = lockers[holder.locker].locks[lock];
      if (held.until == SIZE_MAX && must_wait(lockers[waiter.locker].locks[waiter.lock], held))
        return true;
    }
    return false;
  }
};

}  // namespace

Queueing queueing_of(const ServerVersion& version) {
  return locking::passes_its_waiters(version) ? Queueing::unless_it_blocks : Queueing::always;
}

Simulation::Simulation(sql::Catalog catalog, locking::Session session,
                       const std::vector<std::string>& inserts,
                       std::vector<std::string> likely_indexes)
    : catalog_(std::move(catalog)),
      session_(std::move(session)),
      likely_indexes_(std::move(likely_indexes)),
      sample_(std::make_unique<Sample>(session_.version)) {
  UniqueKeys taken;
  for (const std::string& text : inserts) {
    const locking::Plan plan = locking::plan_locks(sql::parse_statement(text), catalog_, session_);
    const auto insert =
        std::ranges::find(plan.accesses, locking::Action::insert, &locking::Access::action);
    if (insert == plan.accesses.end() || insert->definition == nullptr) continue;
    for (sql::Row& row : locking::rows_of(insert->filter, SIZE_MAX)) {
      if (claim_unique_keys(*insert->definition, row, taken))
        sample_->insert(*insert->definition, std::move(row));
    }
  }
  sample_->commit();
}

Simulation::~Simulation() = default;

std::vector<sql::Row> Simulation::rows_found(sql::Statement select) const {
  const locking::Plan plan = locking::plan_locks(std::move(select), catalog_, session_);
  const std::vector<sql::SelectItem>& items = plan.tree().query.items;
  locking::Plan plain = plan;
  for (locking::Access& access : plain.accesses) access.mode.reset();
  plain.requests.clear();
  Execution execution(*sample_, session_, likely_indexes_, 0);
  execution.run(plain, 0);

  std::vector<sql::Row> rows;
  for (std::size_t i = 0; i < plan.accesses.size(); ++i) {
    if (items.empty() || plan.accesses[i].source != items[0].expression.source) continue;
    for (const sql::Row& row : execution.rows_found(i)) {
      sql::Row& selected = rows.emplace_back();
      for (const sql::SelectItem& item : items) {
        const sql::Value* value = value_in(row, item.expression.name);
        selected.push_back(
            {lowered(item.expression.name), value != nullptr ? *value : sql::Value{}});
      }
    }
  }
  return rows;
}

Simulation::Trip Simulation::trip_of(sql::Statement statement, Isolation level) const {
  return plans_of(std::move(statement), catalog_, {level, session_.version});
}

Passage Simulation::passage_of(std::span<const Trip* const> trips, Isolation level,
                               std::size_t runner) {
  const locking::Session session{level, session_.version};
  sample_->number_for(runner);
  Execution execution(*sample_, session, likely_indexes_, runner);
  Passage passage;
  for (const Trip* trip : trips) {
    for (const locking::Plan& plan : *trip) execution.run(plan, passage.trips.size());
    const bool commits = !trip->empty() && trip->front().tree().command == sql::Command::commit;
    if (commits) execution.forget_locks();
    passage.trips.push_back({execution.lock_count(), commits});
  }
  passage.trips.back().commits = true;
  sample_->roll_back();
  TakenLocks taken = std::move(execution).finish();
  passage.locks = std::move(taken.locks);
  for (const LockOrigin& origin : taken.origins) passage.tables.push_back(origin.table);
  passage.doubt = std::move(taken.doubt);
  return passage;
}

void Simulation::number_entries() {
  sample_->rewind();
}

/// Each script runs twice: first for the entries that it adds, and then among those of all.
Forecast Simulation::forecast(const std::vector<Script>& scripts) const {
  std::vector<StatementPlans> plans;
  plans.reserve(scripts.size());
  for (const Script& script : scripts) plans.push_back(plans_of(script, catalog_, session_));
  std::vector<std::string> runners;
  const auto run = [&](std::size_t script) {
    Execution execution(*sample_, session_, likely_indexes_,
                        number_of(scripts[script].runner, runners));
    for (const auto& [statement, plan] : plans[script]) execution.run(plan, statement);
    sample_->roll_back();
    return std::move(execution).finish();
  };
  for (std::size_t i = 0; i < scripts.size(); ++i) run(i);
  sample_->rewind();

  Forecast forecast;
  Lineup lineup;
  for (std::size_t i = 0; i < scripts.size(); ++i) {
    TakenLocks taken = run(i);
    if (forecast.doubt.empty()) forecast.doubt = taken.doubt;
    lineup.add(scripts[i], i, number_of(scripts[i].runner, runners), std::move(taken));
  }
  sample_->forget_added();

  const Verdict verdict = find_cycle(lineup.lockers, {queueing_of(session_.version)});
  forecast.is_a_race = !verdict.witness.empty();
  for (std::size_t i = 0; i < verdict.witness.size(); ++i) {
    const Position at = verdict.witness[i];
    forecast.witness.push_back(lineup.stalls[at.locker][at.lock]);
    forecast.is_a_race &= !lineup.waits_for_an_earlier_statement(
        at, verdict.witness[(i + 1) % verdict.witness.size()]);
  }
  forecast.answer = verdict.answer == Answer::none && !forecast.doubt.empty() ? Answer::not_known
                                                                              : verdict.answer;
  if (verdict.answer == Answer::cycle) forecast.doubt.clear();
  if (verdict.answer == Answer::not_known)
    forecast.doubt = verdict.witness.empty() ? "there are too many interleavings to try"
                                             : "it depends on values that are not known";
  return forecast;
}

}  // namespace unknot::workload
