#include <fmt/core.h>

#include "model/text.hpp"
#include "sql/outline.hpp"
#include "story/parts.hpp"

namespace unknot::story {
namespace {

/// Its table, and its key if it has but one.
std::string table_and_key_of(const locking::PlannedStatement& sent) {
  std::string object(sql::main_table(sent.tree()));
  if (const sql::Row named = sql::equalities_of(sent.tree()); named.size() == 1)
    object += " " + shortened(sql::to_sql(sent.statement.bind(named[0].value)), 24);
  return object;
}

/// "A", or "orders (A)" where the statement comes to A by way of other rows.
std::string object_of(const Sides& sides, const Side& side, std::size_t position) {
  const locking::PlannedStatement& sent = side.statements[position];
  const std::string named = sides.label_for(sent);
  const std::string label = sides.label_at(side, position);
  if (label.empty() || label == named) {
    const bool is_astray = position == side.link->blocked && label.empty();
    return named.empty() || is_astray ? table_and_key_of(sent) : named;
  }
  return fmt::format("{} ({})", sql::main_table(sent.tree()), label);
}

std::string action_of(const Sides& sides, const Side& side, std::size_t position) {
  const sql::Statement& statement = side.statements[position].tree();
  if (side.statements[position].statement.shared()->text.empty()) return "a statement with no text";
  std::string action =
      fmt::format("{} {}", name_of(statement.verb), object_of(sides, side, position));
  const sql::ReadLock lock = sql::read_lock_of(statement);
  if (lock == sql::ReadLock::exclusive) action += " FOR UPDATE";
  if (lock == sql::ReadLock::shared) action += " FOR SHARE";
  return action;
}

/// p6spy logs no errors, so "ok" only says that the transaction went on.
std::string result_of(const Sides& sides, const Side& side, std::size_t position) {
  const Link& link = *side.link;
  const bool is_victim = sides.deadlock.victim() == side.number;
  if (position == link.blocked) return is_victim ? "deadlock" : "waits";
  if (position < link.blocked || !link.transaction.error)
    return is_victim && position > link.blocked ? "not run" : "ok";
  if (is_victim) return "not run";
  return position + 1 == link.transaction.statements.size() ? "deadlock" : "ok";
}

void add_side(const Sides& sides, const Side& side, std::vector<TimelineEntry>& timeline) {
  const Link& link = *side.link;
  const AppTransaction& transaction = link.transaction;
  Micros earliest = Micros::min();  // Elapsed times are rounded, so starts can seem out of order.
  const auto at = [&](Micros time) {
    earliest = std::max(earliest, time);
    return link.timed ? std::optional(earliest) : std::nullopt;
  };
  for (std::size_t i = 0; i < transaction.statements.size(); ++i) {
    const AppStatement& sent = transaction.statements[i];
    timeline.push_back({.time = at(sent.start),
                        .transaction = side.number,
                        .action = action_of(sides, side, i),
                        .result = result_of(sides, side, i),
                        .sql = sent.sql,
                        .essential = i == link.blocked || i == link.took_lock,
                        .source = sent.source,
                        .duration = sent.end - sent.start});
  }
  if (transaction.ending == Ending::unknown) return;
  const char* word = transaction.ending == Ending::commit ? "COMMIT" : "ROLLBACK";
  timeline.push_back(
      {at(transaction.end_time), side.number, word, "", word, true, transaction.end_source});
}

}  // namespace

std::vector<TimelineEntry> timeline_of(const Sides& sides) {
  std::vector<TimelineEntry> timeline;
  for (const Side& side : sides.all) {
    if (side.link != nullptr && !side.link->transaction.only_error) add_side(sides, side, timeline);
  }
  std::ranges::stable_sort(timeline, {}, [](const TimelineEntry& entry) {
    return std::pair(entry.time, entry.time ? 0 : entry.source.line);
  });
  return timeline;
}

}  // namespace unknot::story
