#include "story/sides.hpp"

#include <fmt/core.h>

#include <utility>

#include "cycle/graph.hpp"
#include "model/text.hpp"
#include "sql/outline.hpp"
#include "story/wording.hpp"

namespace unknot::story {
namespace {

Side side_of(const Deadlock& deadlock, const Party& party, const locking::LockModel& model,
             std::span<const locking::PlannedStatement> waiting) {
  const Transaction* printed = party.hidden ? nullptr : deadlock.report.find(party.number);
  locking::Session session = locking::session_of(deadlock.report, model);
  if (party.link && !session.isolation) session.isolation = party.link->transaction.isolation;
  const auto as_printed = [&] {
    if (printed == nullptr) return model.plan(std::string_view(), session);
    if (party.link || waiting.empty())
      return model.plan(printed->text(), session, printed->statement_cut);
    return waiting[static_cast<std::size_t>(printed - deadlock.report.transactions.data())];
  };
  Side side{.statement = as_printed(),
            .number = party.number,
            .name = concat({"T", std::to_string(party.number)}),
            .printed = printed,
            .link = party.link ? &*party.link : nullptr};
  if (side.link != nullptr) {
    for (const AppStatement& sent : side.link->transaction.statements)
      side.statements.push_back(model.plan(sent, session));
    if (!side.link->transaction.only_error) side.statement = side.statements[side.link->blocked];
  }
  if (printed != nullptr && printed->waits_for) {
    side.awaited = &*printed->waits_for;
    side.wanted = locking::wanted_by(side.statement, *side.awaited);
    side.request = locking::awaited_request(side.statement, *printed);
  }
  if (party.hidden) side.wanted = locking::wanted_by(side.statement);
  return side;
}

Wait wait_of(const Edge& edge, Side& waiter, const Side& holder, const sql::Catalog& catalog) {
  Wait wait{edge, waiter, holder};
  locking::WantedLock unknown;
  locking::WantedLock& wanted = waiter.wanted ? *waiter.wanted : unknown;
  if (waiter.awaited != nullptr && holder.printed != nullptr && !edge.queued) {
    wait.blocker = cycle::blocking_lock(*waiter.printed, *holder.printed);
    wanted.blocker = cycle::mode_in_the_way(*waiter.printed, *holder.printed);
    wait.origins =
        locking::origins_of({*holder.printed, holder.statement, holder.request, wait.blocker},
                            *waiter.awaited, wanted, catalog);
  }
  if (holder.link != nullptr && holder.link->took_lock && !edge.queued) {
    wait.took_lock = &holder.statements[holder.link->took_lock.value_or(0)];
    wait.cover = locking::cover_of(*wait.took_lock, wanted);
    wanted.blocker.reset();  // It may have been raised since.
    if (wait.cover.request == nullptr) wait.cover = locking::cover_of(*wait.took_lock, wanted);
  } else if (holder.is_logged_whole() && !edge.queued) {
    wait.origins.earlier.clear();  // Those are guesses for when there is no log.
    for (std::size_t i = 0; i < holder.link->blocked; ++i) {
      if (locking::cover_of(holder.statements[i], wanted).certainty != locking::Certainty::no)
        wait.suspects.push_back(i);
    }
  }
  wanted.blocker.reset();
  return wait;
}

/// With no records dumped, two waits on one page are for one record only if one is queued behind
/// the other, or both raise a shared lock.
bool wait_for_the_same(const Deadlock& deadlock, const Lock& a, const Lock& b) {
  if (!same_target(a, b) ||
      (a.kind == LockKind::insert_intention) != (b.kind == LockKind::insert_intention))
    return false;
  return !a.records.empty() || deadlock.pattern != Pattern::opposite_order;
}

/// Entries of an index that is not unique differ only in the primary key at their ends.
bool looks_like_another(const Lock& lock, const std::vector<Side>& sides) {
  return lock.key() != nullptr && !lock.on_clustered_index() &&
         std::ranges::any_of(sides, [&](const Side& other) {
           const Key* key = other.awaited != nullptr ? other.awaited->key() : nullptr;
           return key != nullptr && key != lock.key() && key->parts == lock.key()->parts &&
                  key->rest != lock.key()->rest;
         });
}

std::string describe(const Side& side, const locking::WantedLock& wanted,
                     const std::vector<Side>& sides, bool name_table, bool name_index) {
  if (side.awaited == nullptr)
    return (name_table ? code(wanted.table) + " " : "") + sql::to_sql(wanted.hints);
  const Lock& lock = *side.awaited;
  std::string text = describe_target(lock, looks_like_another(lock, sides));
  if (lock.kind == LockKind::table) return text;
  if (lock.key() == nullptr && !lock.on_supremum() && !wanted.hints.empty())
    text += fmt::format(" (its statement names {})", sql::to_sql(wanted.hints));
  if (name_table) text += " in " + code(lock.table);
  if (name_index) text += ", index " + lock.index.value_or("");
  if (lock.partition) text += ", partition " + *lock.partition;
  if (lock.record() != nullptr && lock.record()->deleted && !wanted.is_gap())
    text += ", marked deleted";
  if (lock.kind == LockKind::next_key && !lock.on_supremum()) text += ", with the gap below it";
  if (lock.key() != nullptr && lock.key()->guessed) text += " (the key is a guess)";
  return text;
}

}  // namespace

bool Side::is_logged_whole() const {
  return link != nullptr && link->count_known &&
         std::ranges::none_of(link->transaction.statements, &std::string::empty,
                              &AppStatement::sql);
}

bool Side::passes_over_an_index() const {
  if (request == nullptr || access()->action == locking::Action::insert ||
      access()->by_foreign_key() || access()->search == locking::Search::scan)
    return false;
  // The row behind an entry is locked without its gap.
  return request->search == locking::Search::scan ||
         (request->purpose == locking::Purpose::row && awaited->kind == LockKind::next_key);
}

Sides::Sides(const Deadlock& source, const locking::LockModel& model,
             std::span<const locking::PlannedStatement> waiting)
    : deadlock(source), catalog(model.catalog()) {
  all.reserve(deadlock.parties.size());
  for (const Party& party : deadlock.parties)
    all.push_back(side_of(deadlock, party, model, waiting));
  for (const Side& waiter : all) {
    if (waiter.wanted) add_once(tables, waiter.wanted->table);
  }
  name_targets();
  waits.reserve(deadlock.edges.size());
  for (const Edge& edge : deadlock.edges)
    waits.push_back(
        wait_of(edge, *std::ranges::find(all, edge.from, &Side::number), *side(edge.to), catalog));
}

void Sides::name_targets() {
  std::optional<std::string> index;
  bool several_indexes = false;
  for (const Side& waiter : all) {
    if (waiter.awaited == nullptr) continue;
    const std::string own = waiter.awaited->index.value_or("");
    several_indexes |= std::exchange(index, own).value_or(own) != own;
  }
  targets.reserve(all.size());
  const bool several_tables = tables.size() > 1;
  for (Side& waiter : all) {
    if (!waiter.wanted) continue;
    auto target = std::ranges::find_if(targets, [&](const Target& earlier) {
      const Lock* other = side(earlier.waiters.front())->awaited;
      return other != nullptr && waiter.awaited != nullptr &&
             wait_for_the_same(deadlock, *waiter.awaited, *other);
    });
    if (target == targets.end()) {
      const std::size_t count = targets.size();
      targets.push_back({count < 19 ? std::string(1, static_cast<char>('A' + count))
                                    : fmt::format("R{}", count + 1),
                         describe(waiter, *waiter.wanted, all, several_tables, several_indexes)});
      target = std::prev(targets.end());
    }
    target->waiters.push_back(waiter.number);
    waiter.label = target->label;
  }
}

const Side* Sides::side(int number) const {
  const auto found = std::ranges::find(all, number, &Side::number);
  return found == all.end() ? nullptr : &*found;
}

std::string Sides::label_at(const Side& side, std::size_t position) const {
  if (position == side.link->blocked) return side.label;
  const auto wait = std::ranges::find(waits, &side.statements[position], &Wait::took_lock);
  return wait != waits.end() ? wait->waiter.label : "";
}

std::string Sides::label_for(const locking::PlannedStatement& statement) const {
  for (const Side& waiter : all) {
    if (waiter.wanted && !waiter.wanted->is_gap() && locking::names_row(statement, *waiter.wanted))
      return waiter.label;
  }
  return "";
}

std::vector<std::string> Sides::labels() const {
  std::vector<std::string> names;
  names.reserve(targets.size());
  for (const Target& target : targets) names.push_back(target.label);
  return names;
}

/// Each index of a merge is opened as a table of its own. So is each partition, and a trigger's
/// table.
bool is_index_merge(const Side& side) {
  const sql::Statement& statement = side.statement.tree();
  return side.awaited != nullptr && !side.awaited->partition && side.printed->tables_in_use >= 3 &&
         !statement.inserts() && sql::tables_of(statement).size() == 1 &&
         sql::where_columns_of(statement).size() >= 2 && side.statement.plan->programs.empty() &&
         !sql::is_of_a_trigger(statement);
}

bool all_have_messages(const Sides& sides) {
  return std::ranges::all_of(
      sides.all, [](const Side& side) { return side.link != nullptr && side.link->message; });
}

bool all_meet_duplicates(const Sides& sides) {
  return std::ranges::all_of(sides.all, [](const Side& side) {
    return side.request != nullptr && side.access()->action == locking::Action::insert &&
           side.request->purpose != locking::Purpose::insertion;
  });
}

bool holds_a_new_row(const Wait& wait) {
  if (wait.cover.request == nullptr) return wait.origins.trace == locking::Trace::inserted;
  return wait.cover.request->purpose == locking::Purpose::new_entry &&
         wait.took_lock->plan->access_of(*wait.cover.request).action == locking::Action::insert;
}

}  // namespace unknot::story
