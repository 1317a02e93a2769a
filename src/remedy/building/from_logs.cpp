#include <fmt/core.h>

#include <tuple>

#include "model/text.hpp"
#include "remedy/building/parts.hpp"

namespace unknot::remedy {
namespace {

constexpr std::size_t max_steps = 60;

struct Side {
  const Party& party;
  const Link& link;
  Steps steps;

  [[nodiscard]] bool is_essential(std::size_t position) const {
    return position == link.blocked || position == link.took_lock;
  }
};

/// A statement plays no part if it reads a table that nobody writes, or is a turn of the same loop
/// as an essential one but for a key that nobody waits for.
bool plays_a_part(const ParsedStep& step, const std::vector<Side>& sides) {
  bool table_is_written = false;
  bool other_turn = false;
  for (const Side& side : sides) {
    for (std::size_t i = 0; i < side.steps.size(); ++i) {
      const ParsedStep& other = side.steps[i];
      table_is_written |= other.statement.writes() && step.uses(other.table);
      if (!side.is_essential(i) || !other.keyed()) continue;
      const std::vector<std::string> key = identifying_columns({other});
      const std::vector<sql::Value> values = values_for(step, key);
      if (values == values_for(other, key)) return true;
      other_turn |= !values.empty();
    }
  }
  return !other_turn && (table_is_written || step.locks());
}

}  // namespace

void actors_from_logs(const Deadlock& deadlock, bool cut_down, Scenario& scenario) {
  std::vector<Side> sides;
  for (const Party& party : deadlock.parties) {
    if (!party.link) continue;
    Side& side = sides.emplace_back(Side{party, *party.link, {}});
    for (const AppStatement& sent : party.link->transaction.statements)
      side.steps.emplace_back(sent.sql);
  }
  std::vector<std::tuple<bool, Micros, std::size_t>> order;  // The waits come last.
  std::size_t left_out = 0;
  for (const Side& side : sides) {
    TransactionSteps transaction;
    for (std::size_t i = 0; i < side.steps.size(); ++i) {
      if (side.steps[i].is(sql::Verb::other) ||
          (cut_down && !side.is_essential(i) && !plays_a_part(side.steps[i], sides))) {
        ++left_out;
        continue;
      }
      transaction.push_back(side.steps[i].step);
      if (i <= side.link.blocked)
        order.emplace_back(i == side.link.blocked, side.link.transaction.statements[i].start,
                           scenario.actors.size());
    }
    if (transaction.size() > max_steps)
      throw Missing(
          fmt::format("a transaction of more than {} statements is not replayed whole", max_steps));
    transaction.push_back({StepKind::commit});
    const std::string name = fmt::format("T{}", side.party.number);
    const bool has_id = side.link.message && !side.link.message->id.empty();
    scenario.actors.push_back({name, has_id ? side.link.message->id : name, {transaction}});
  }
  std::ranges::sort(order);
  for (const auto& entry : order) scenario.schedule.push_back(std::get<2>(entry));
  scenario.assumptions.emplace_back(
      "the statements are the logged ones; the victim's message ends where it failed");
  if (left_out > 0) {
    scenario.assumptions.push_back(fmt::format(
        "left out: {} on rows that nobody in the cycle waits for", counted(left_out, "statement")));
  }
}

}  // namespace unknot::remedy
