#include "cycle/pattern.hpp"

#include <array>

#include "cycle/graph.hpp"
#include "cycle/keys.hpp"
#include "locking/origins.hpp"
#include "sql/outline.hpp"

namespace unknot::cycle {
namespace {

using locking::PlannedStatement;
using locking::Purpose;

/// One edge of the cycle, with all that a rule may ask about it.
struct WaitingSide {
  const Transaction& waiter;
  const Transaction& holder;
  const Lock& wanted;
  const Lock* blocker;  ///< If shown.
  bool queued;
  const PlannedStatement& statement;  ///< The waiter's.
  const PlannedStatement& holder_statement;
  std::optional<PlannedStatement> took_lock;  ///< The holder's earlier one, if its log shows it.
  bool fits_a_duplicate;  ///< Meeting a duplicate key can have left the lock in the way.

  [[nodiscard]] locking::WantedLock wanted_lock() const {
    locking::WantedLock lock = locking::wanted_by(statement, wanted);
    lock.blocker = mode_in_the_way(waiter, holder);
    return lock;
  }
};

using WaitingSides = std::vector<WaitingSide>;

struct Judgement {
  Pattern pattern;
  std::string_view doubt{};
};

using Diagnosis = std::optional<Judgement>;

bool wants_to_insert(const WaitingSide& wait) {
  return wait.wanted.kind == LockKind::insert_intention;
}

bool is_for_a_duplicate(const locking::LockRequest* request, const PlannedStatement& statement) {
  return request != nullptr && request->purpose != Purpose::insertion &&
         (request->purpose == Purpose::duplicate_check ||
          statement.plan->access_of(*request).action == locking::Action::insert);
}

bool checks_duplicate(const PlannedStatement& statement, const Transaction& transaction) {
  return statement.tree().inserts() &&
         is_for_a_duplicate(locking::awaited_request(statement, transaction), statement);
}

bool waits_at_a_duplicate(const WaitingSide& wait) {
  return checks_duplicate(wait.statement, wait.waiter);
}

Diagnosis auto_inc(const WaitingSides& cycle) {
  const bool found = std::ranges::any_of(
      cycle, [](const WaitingSide& w) { return w.wanted.mode == LockMode::auto_inc; });
  return found ? Diagnosis(Judgement{Pattern::auto_inc}) : std::nullopt;
}

/// The holder of a shared lock wants the same record exclusively.
Diagnosis lock_upgrade(const WaitingSides& cycle) {
  for (const WaitingSide& wait : cycle) {
    if (wait.blocker == nullptr || wait.blocker->mode != LockMode::shared || !wait.holder.waits_for)
      continue;
    const Lock& raised = *wait.holder.waits_for;
    if (raised.mode != LockMode::exclusive || raised.kind == LockKind::insert_intention ||
        !same_target(raised, *wait.blocker)) {
      continue;
    }
    const bool both_insert = waits_at_a_duplicate(wait) && wait.holder_statement.tree().inserts() &&
                             wait.fits_a_duplicate;
    return Judgement{both_insert ? Pattern::duplicate_key : Pattern::lock_upgrade};
  }
  return std::nullopt;
}

/// Each shares a record that its own waiting statement has yet to write, so no order would help.
Diagnosis crossed_upgrades(const WaitingSides& cycle) {
  const bool found = std::ranges::any_of(cycle, [](const WaitingSide& wait) {
    if (wait.blocker == nullptr || wait.blocker->mode != LockMode::shared ||
        wants_to_insert(wait) ||
        wait.holder_statement.statement.shared()->id != wait.statement.statement.shared()->id)
      return false;
    locking::WantedLock lock = wait.wanted_lock();
    lock.blocker = LockMode::exclusive;
    const locking::Cover raise = locking::cover_of(wait.holder_statement, lock);
    return raise.certainty == locking::Certainty::yes && !lock.key.empty() &&
           raise.request->purpose == Purpose::search;
  });
  return found ? Diagnosis(Judgement{Pattern::lock_upgrade}) : std::nullopt;
}

Diagnosis queued_waiter(const WaitingSides& cycle) {
  const auto queued = std::ranges::find_if(cycle, &WaitingSide::queued);
  if (queued == cycle.end()) return std::nullopt;
  const bool behind_check = checks_duplicate(queued->holder_statement, queued->holder) &&
                            queued->holder.waits_for &&
                            queued->holder.waits_for->mode == LockMode::shared;
  return Judgement{behind_check && wants_to_insert(*queued) ? Pattern::duplicate_key
                                                            : Pattern::queued_waiter};
}

/// An upsert that has met no duplicate, in a transaction that has written nothing else.
bool keeps_the_place_of_a_new_key(const WaitingSide& wait) {
  return wait.holder.undo_entries == 1 && same_awaited_target(wait.waiter, wait.holder) &&
         std::ranges::any_of(wait.holder_statement.plan->requests, [&](const auto& request) {
           return request.when == locking::When::no_duplicate && request.index == wait.wanted.index;
         });
}

/// An INSERT ... SELECT into another table: it reads this one, and checks no key here.
bool only_copies_from_it(const WaitingSide& wait) {
  const sql::Statement& copy = wait.holder_statement.tree();
  return copy.from_select && sql::names_table(copy, wait.wanted.table) &&
         !equal_ignoring_case(copy.into.name, wait.wanted.table);
}

/// Which of the two it is depends on what left the gap lock, and a report does not say.
Diagnosis blocked_insert(const WaitingSides& cycle) {
  auto wait = std::ranges::find_if(
      cycle, [](const WaitingSide& w) { return wants_to_insert(w) && w.blocker != nullptr; });
  if (wait == cycle.end()) wait = std::ranges::find_if(cycle, wants_to_insert);
  if (wait == cycle.end() || (wait->blocker == nullptr && cycle.size() < 2)) return std::nullopt;
  if (wait->took_lock) {
    const locking::Cover cover = locking::cover_of(*wait->took_lock, wait->wanted_lock());
    const bool by_check = is_for_a_duplicate(cover.request, *wait->took_lock);
    return Judgement{by_check ? Pattern::duplicate_key : Pattern::gap_insert};
  }
  if (!wait->fits_a_duplicate || keeps_the_place_of_a_new_key(*wait) || only_copies_from_it(*wait))
    return Judgement{Pattern::gap_insert};
  if (wait->holder_statement.tree().upsert) {
    return Judgement{Pattern::duplicate_key,
                     "an upsert's lock looks like that of FOR UPDATE or DELETE, which would make "
                     "this gap_insert"};
  }
  if (wait->blocker == nullptr) {
    return Judgement{Pattern::gap_insert,
                     "the blocking lock is not shown; a shared one would make this duplicate_key"};
  }
  if (wait->blocker->mode == LockMode::shared && wait->holder_statement.tree().inserts()) {
    return Judgement{Pattern::duplicate_key,
                     "FOR SHARE and SERIALIZABLE leave the same shared gap lock, which would make "
                     "this gap_insert"};
  }
  return Judgement{Pattern::gap_insert};
}

Diagnosis crossed_duplicate_checks(const WaitingSides& cycle) {
  if (cycle.size() < 2 || !std::ranges::all_of(cycle, waits_at_a_duplicate)) return std::nullopt;
  return Judgement{Pattern::duplicate_key};
}

/// Two can wait for one record only if both already share it.
Diagnosis unshown_upgrade(const WaitingSides& cycle) {
  if (cycle.size() != 2 || cycle[0].wanted.records.empty() || cycle[1].wanted.records.empty() ||
      !same_awaited_target(cycle[0].waiter, cycle[1].waiter)) {
    return std::nullopt;
  }
  return Judgement{Pattern::lock_upgrade,
                   "the held locks are not shown; an exclusive one would make this queued_waiter"};
}

Diagnosis index_order(const WaitingSides& cycle) {
  for (const WaitingSide& wait : cycle) {
    const std::optional<Lock>& other = wait.holder.waits_for;
    if (!other || other->table != wait.wanted.table || other->index == wait.wanted.index ||
        other->kind == LockKind::table || wait.wanted.kind == LockKind::table) {
      continue;
    }
    const std::optional<bool> one_row = same_row(wait.wanted, *other);
    if (!one_row) {
      return Judgement{
          Pattern::index_order,
          "the dumps do not show that it is one row; two would make this opposite_order"};
    }
    // Scans through different indexes meet the same rows in different orders.
    const bool scanning =
        wait.waiter.operation == "fetching rows" || wait.holder.operation == "fetching rows";
    if (*one_row || scanning) return Judgement{Pattern::index_order};
  }
  return std::nullopt;
}

Diagnosis opposite_order(const WaitingSides& cycle) {
  return cycle.size() >= 2 ? Diagnosis(Judgement{Pattern::opposite_order}) : std::nullopt;
}

/// The first that fits names the pattern.
constexpr std::array rules{
    auto_inc,        lock_upgrade,     queued_waiter, blocked_insert, crossed_duplicate_checks,
    unshown_upgrade, crossed_upgrades, index_order,   opposite_order};

WaitingSides cycle_of(const Deadlock& deadlock, const std::vector<PlannedStatement>& waiting,
                      const locking::LockModel& model) {
  WaitingSides cycle;
  cycle.reserve(deadlock.edges.size());
  const Report& report = deadlock.report;
  const auto statement_of = [&](const Transaction* transaction) -> const PlannedStatement& {
    return waiting[static_cast<std::size_t>(transaction - report.transactions.data())];
  };
  // A hidden party changes the edges, but the rules are about those that were printed.
  const bool has_hidden = deadlock.parties.size() > report.transactions.size();
  const std::vector<Edge> printed = has_hidden ? build_edges(report) : std::vector<Edge>();
  for (const Edge& edge : has_hidden ? printed : deadlock.edges) {
    const Transaction* waiter = report.find(edge.from);
    const Transaction* holder = report.find(edge.to);
    if (!waiter->waits_for) continue;
    std::optional<PlannedStatement> took_lock;
    if (const Link* link = deadlock.link(edge.to); link != nullptr && link->took_lock) {
      took_lock = model.plan(link->transaction.statements[*link->took_lock],
                             locking::session_of(report, model));
    }
    const Lock* blocker = blocking_lock(*waiter, *holder);
    cycle.push_back({*waiter, *holder, *waiter->waits_for, blocker, edge.queued,
                     statement_of(waiter), statement_of(holder), std::move(took_lock),
                     locking::fits_a_duplicate(*waiter->waits_for, blocker, model.catalog())});
  }
  return cycle;
}

}  // namespace

void name_pattern(Deadlock& deadlock, const std::vector<PlannedStatement>& waiting,
                  const locking::LockModel& model) {
  if (deadlock.report.too_deep) {
    deadlock.pattern = Pattern::search_too_deep;
    return;
  }
  const WaitingSides cycle = cycle_of(deadlock, waiting, model);
  for (const auto rule : rules) {
    if (const Diagnosis verdict = rule(cycle)) {
      deadlock.pattern = verdict->pattern;
      deadlock.doubt = verdict->doubt;
      return;
    }
    if (deadlock.report.is_summarised()) return;  // The other rules need the kinds of the locks.
  }
}

}  // namespace unknot::cycle
