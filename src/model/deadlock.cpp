#include "model/deadlock.hpp"

#include <array>

#include "model/text.hpp"

namespace unknot {

std::string_view name_of(Pattern pattern) {
  constexpr std::array names{"opposite_order", "gap_insert",      "duplicate_key",
                             "lock_upgrade",   "index_order",     "queued_waiter",
                             "auto_inc",       "search_too_deep", "unknown"};
  return names.at(static_cast<std::size_t>(pattern));
}

std::string_view name_of(Outcome outcome) {
  constexpr std::array names{"unknown", "succeeded", "deadlocked", "rolled_back", "failed"};
  return names.at(static_cast<std::size_t>(outcome));
}

const Link* Deadlock::link(int number) const {
  for (const Party& party : parties) {
    if (party.number == number && party.link) return &*party.link;
  }
  return nullptr;
}

std::optional<int> Deadlock::failed_party() const {
  std::vector<int> failed;
  for (const Party& party : parties) {
    if (!party.link || !party.link->transaction.error) continue;
    const std::vector<AppStatement>& statements = party.link->transaction.statements;
    if (statements[party.link->blocked].end == statements.back().end)
      failed.push_back(party.number);
  }
  return failed.size() == 1 ? std::optional(failed.front()) : std::nullopt;
}

std::optional<int> Deadlock::victim() const {
  const auto failed = failed_party();
  return failed ? failed : report.victim;
}

std::string Deadlock::statement_of(const Party& party) const {
  if (party.hidden && party.link)
    return party.link->transaction.statements[party.link->blocked].sql;
  const Transaction& printed = *report.find(party.number);
  return printed.statement.value_or("") + (printed.statement_cut ? " ..." : "");
}

std::string Deadlock::label_awaited_by(int number) const {
  for (const Target& target : story.targets) {
    if (has(target.waiters, number)) return target.label;
  }
  return "?";
}

}  // namespace unknot
