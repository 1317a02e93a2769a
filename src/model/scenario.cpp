#include "model/scenario.hpp"

#include <array>
#include <utility>

#include "model/text.hpp"

namespace unknot {

std::string_view name_of(StepKind kind) {
  constexpr std::array names{"sql",      "collect",     "require",    "retry_unless", "COMMIT",
                             "ROLLBACK", "skip_if_set", "set_marker", "take_lock",    "take_stock"};
  return names.at(static_cast<std::size_t>(kind));
}

const std::string& Step::as_run() const {
  static const std::string nothing = "SELECT 'a logged statement is left out here'";
  return wording.is_left_out ? nothing : text;
}

std::optional<Scenario> with_every_step(Scenario scenario) {
  bool had_any = false;
  for (Actor& actor : scenario.actors) {
    for (TransactionSteps& transaction : actor.transactions) {
      for (Step& step : transaction) had_any |= std::exchange(step.wording.is_left_out, false);
    }
  }
  return had_any ? std::optional(std::move(scenario)) : std::nullopt;
}

std::vector<std::string> awaited_indexes(const Report& report) {
  std::vector<std::string> indexes;
  for (const Transaction& transaction : report.transactions) {
    if (const auto& lock = transaction.waits_for)
      add_once(indexes, lowered(concat({lock->table, ".", lock->index.value_or("")})));
  }
  std::ranges::sort(indexes);
  return indexes;
}

}  // namespace unknot
