#include "locking/holding.hpp"

#include "sql/outline.hpp"

namespace unknot::locking {
namespace {

/// A dump shows a row as it is now. `read` may have found it by what `write` then changed.
WantedLock as_it_may_have_been(WantedLock wanted, const PlannedStatement& read,
                               const PlannedStatement& write) {
  for (const Access& access : read.plan->accesses) {
    if (!equal_ignoring_case(access.table, wanted.table)) continue;
    const sql::Row sought = fixed_columns(access.filter, read.statement);
    for (sql::Binding& hint : wanted.hints) {
      const sql::Value* value = value_in(sought, hint.column);
      if (value != nullptr && sql::assigns(write.tree(), hint.column)) hint.value = *value;
    }
  }
  return wanted;
}

/// A row that is deleted and put back under a generated id has new records.
bool is_new_since_a_delete(const WantedLock& wanted, const PlannedStatement& insert) {
  const sql::Row given = insert.statement.bindings();
  return wanted.is_live && std::ranges::any_of(wanted.key, [&](const sql::Binding& cell) {
           return value_in(given, cell.column) == nullptr;
         });
}

/// The statement at `sure` names the record. But an earlier one may have locked it, if only to
/// share it; and a search for a key that is then inserted has found no record to lock.
std::size_t first_to_block(std::span<const PlannedStatement> statements, std::size_t sure,
                           WantedLock wanted) {
  const Cover cover = cover_of(statements[sure], wanted);
  const bool deletes = statements[sure].tree().verb == sql::Verb::remove;
  if (!wanted.is_gap() &&
      (deletes || (!statements[sure].tree().writes() && cover.request->search == Search::unique))) {
    for (std::size_t i = sure + 1; i < statements.size(); ++i) {
      const sql::Statement& later = statements[i].tree();
      const Cover again = cover_of(statements[i], wanted);
      if (again.certainty != Certainty::yes) continue;
      if (later.inserts() && !later.upsert && !later.ignores &&
          (deletes ? is_new_since_a_delete(wanted, statements[i])
                   : again.request->purpose == Purpose::new_entry))
        return i;
      break;
    }
  }
  wanted.blocker.reset();
  for (std::size_t i = 0; i < sure; ++i) {
    const PlannedStatement& earlier = statements[i];
    const bool reads = !earlier.tree().writes();
    if (cover_of(earlier, reads ? as_it_may_have_been(wanted, earlier, statements[sure]) : wanted)
            .certainty == Certainty::yes)
      return i;
  }
  return sure;
}

}  // namespace

Holding holding(std::span<const PlannedStatement> statements, const WantedLock& wanted) {
  using Merit = std::pair<Certainty, bool>;  // A plain read locks only under SERIALIZABLE.
  const auto earlier = statements.first(statements.size() - 1);
  std::vector<std::pair<Merit, std::size_t>> possible;
  bool missed = false;
  for (std::size_t i = 0; i < earlier.size(); ++i) {
    const Certainty certainty = cover_of(earlier[i], wanted).certainty;
    if (certainty == Certainty::yes) return {certainty, first_to_block(earlier, i, wanted)};
    if (certainty != Certainty::no) possible.push_back({{certainty, earlier[i].plan->locks()}, i});
    missed |= locks_table(earlier[i], wanted.table);
  }
  const Certainty own = cover_of(statements.back(), wanted).certainty;
  // A log that shows no lock on the table at all may be filtered, or the lock may be a trigger's.
  if (possible.empty()) return {missed && own == Certainty::no ? Certainty::no : Certainty::maybe};
  if (own == Certainty::yes && statements.back().tree().writes()) {
    if (const std::size_t first = first_to_block(statements, earlier.size(), wanted);
        first < earlier.size())
      return {Certainty::probably, first};
  }
  const auto [best, position] = std::ranges::max(possible);
  const bool stands_out =
      std::ranges::count(possible, best, &std::pair<Merit, std::size_t>::first) == 1 &&
      earlier[position].plan->complete() && (best.first > Certainty::maybe || own <= best.first);
  return {best.first, stands_out ? std::optional(position) : std::nullopt};
}

}  // namespace unknot::locking
