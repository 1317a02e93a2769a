#include "model/scenario.hpp"

#include <array>

#include "model/text.hpp"

namespace unknot {

std::string_view name_of(StepKind kind) {
  constexpr std::array names{"sql",      "collect",     "require",    "retry_unless", "COMMIT",
                             "ROLLBACK", "skip_if_set", "set_marker", "take_lock",    "take_stock"};
  return names.at(static_cast<std::size_t>(kind));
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
