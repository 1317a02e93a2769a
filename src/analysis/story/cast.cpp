#include "analysis/story/cast.hpp"

#include <fmt/core.h>

#include "analysis/story/wording.hpp"
#include "model/text.hpp"
#include "sql/form.hpp"

namespace unknot::analysis {
namespace {

Side side_of(const Deadlock& deadlock, const Party& party) {
  Side side{.number = party.number,
            .name = "T" + std::to_string(party.number),
            .printed = party.hidden ? nullptr : deadlock.report.find(party.number),
            .link = party.link ? &*party.link : nullptr};
  if (side.printed != nullptr) {
    side.statement = sql::statement_in(side.printed->text());
    if (side.printed->waits_for) side.awaited = &*side.printed->waits_for;
  }
  if (side.link != nullptr) {
    for (const AppStatement& sent : side.link->transaction.statements)
      side.statements.push_back(sql::statement_in(sent.sql));
    if (!side.link->transaction.only_error) side.statement = side.statements[side.link->blocked];
  }
  if (side.awaited != nullptr) side.row = row_of(*side.awaited, side.statement);
  if (party.hidden) side.row = row_of(side.statement);
  return side;
}

/// With no records dumped, two waits on one page are for one record only if one is queued behind
/// the other, or both raise a shared lock.
bool wait_for_the_same(const Deadlock& deadlock, const Lock& a, const Lock& b) {
  if (!same_target(a, b) ||
      (a.kind == LockKind::insert_intention) != (b.kind == LockKind::insert_intention))
    return false;
  return !a.records.empty() || deadlock.pattern != Pattern::opposite_order;
}

std::string describe(const Side& side, bool name_table, bool name_index) {
  if (side.awaited == nullptr) {
    return fmt::format("{}{}", name_table ? code(side.statement.table()) + " " : "",
                       sql::to_sql(side.statement.equalities));
  }
  const Lock& lock = *side.awaited;
  std::string text = describe_target(lock);
  if (lock.kind == LockKind::table) return text;
  if (lock.key() == nullptr && !lock.on_supremum() && side.row && !side.row->hints.empty()) {
    text += fmt::format(" (its statement names {})", sql::to_sql(side.row->hints));
  }
  if (name_table) text += " in " + code(lock.table);
  if (name_index) text += ", index " + lock.index.value_or("");
  if (lock.partition) text += ", partition " + *lock.partition;
  if (lock.record() != nullptr && lock.record()->deleted) text += ", marked deleted";
  if (lock.key() != nullptr && lock.key()->guessed) text += "  (a guess)";
  return text;
}

}  // namespace

Cast::Cast(const Deadlock& source) : deadlock(source) {
  sides.reserve(deadlock.parties.size());
  for (const Party& party : deadlock.parties) sides.push_back(side_of(deadlock, party));
  std::vector<std::string> indexes;
  for (const Side& waiter : sides) {
    if (waiter.awaited != nullptr) add_once(indexes, waiter.awaited->index.value_or(""));
  }
  const bool several_tables = tables().size() > 1;
  for (Side& waiter : sides) {
    if (!waiter.row) continue;
    auto target = std::ranges::find_if(targets, [&](const Target& earlier) {
      const Lock* other = side(earlier.waiters.front())->awaited;
      return other != nullptr && waiter.awaited != nullptr &&
             wait_for_the_same(deadlock, *waiter.awaited, *other);
    });
    if (target == targets.end()) {
      const std::size_t count = targets.size();
      targets.push_back({count < 19 ? std::string(1, static_cast<char>('A' + count))
                                    : fmt::format("R{}", count + 1),
                         describe(waiter, several_tables, indexes.size() > 1)});
      target = std::prev(targets.end());
    }
    target->waiters.push_back(waiter.number);
    waiter.label = target->label;
  }
}

const Side* Cast::side(int number) const {
  const auto found = std::ranges::find(sides, number, &Side::number);
  return found == sides.end() ? nullptr : &*found;
}

std::string Cast::label_for(const sql::Statement& statement) const {
  sql::Statement locking = statement;  // A plain read names a row as well.
  if (!locking.locks()) locking.read_lock = sql::ReadLock::shared;
  for (const Side& waiter : sides) {
    if (waiter.row && !waiter.row->gap && reach(locking, *waiter.row) == Reach::yes)
      return waiter.label;
  }
  return "";
}

std::vector<std::string> Cast::labels() const {
  std::vector<std::string> all;
  all.reserve(targets.size());
  for (const Target& target : targets) all.push_back(target.label);
  return all;
}

std::vector<std::string> Cast::tables() const {
  std::vector<std::string> all;
  for (const Side& waiter : sides) {
    if (waiter.row) add_once(all, waiter.row->table);
  }
  return all;
}

}  // namespace unknot::analysis
