#include "linking/bare_logs.hpp"

#include <map>
#include <set>

#include "model/text.hpp"

namespace unknot::linking {
namespace {

using namespace std::chrono_literals;

using DeliveriesByValue =
    std::unordered_map<std::string, std::vector<std::size_t>>;  ///< Each list is sorted.

/// Both files are one process's, so their clocks can differ only by a zone.
Micros time_between(Micros earlier, Micros later) {
  return later - earlier - nearest_zone(later - earlier);
}

/// The delivery that holds every value of the transaction that any message holds.
std::optional<std::size_t> delivery_by_value(const Activity& activity,
                                             const AppTransaction& transaction,
                                             const DeliveriesByValue& by_value) {
  std::vector<std::string> values;
  const std::vector<std::size_t>* fewest = nullptr;
  for (const AppStatement& statement : transaction.statements) {
    for (const sql::Binding& binding : activity.model.prepare(statement.sql).bindings()) {
      const auto holders = by_value.find(binding.value.text);
      if (holders == by_value.end()) continue;
      values.push_back(binding.value.text);
      if (fewest == nullptr || holders->second.size() < fewest->size()) fewest = &holders->second;
    }
  }
  if (fewest == nullptr) return std::nullopt;
  std::map<Micros, std::size_t> by_age;
  std::set<std::string_view> ids;
  const auto first_locking =
      std::ranges::find_if(transaction.statements, [&](const AppStatement& statement) {
        return activity.model.plan(statement, activity.session).plan->locks();
      });
  if (first_locking == transaction.statements.end()) return std::nullopt;
  for (const std::size_t id : *fewest) {
    const Delivery& delivery = activity.deliveries[id];
    const Micros age = time_between(delivery.time.value_or(Micros{}), first_locking->end);
    const auto in_message = [&](const std::string& value) {
      return std::ranges::binary_search(by_value.at(value), id);
    };
    if (age < 0ms || age > 60s || !std::ranges::all_of(values, in_message)) continue;
    by_age[age] = id;
    ids.insert(delivery.message->id);
  }
  return ids.size() == 1 ? std::optional(by_age.begin()->second) : std::nullopt;
}

void tie_deliveries(Activity& activity) {
  DeliveriesByValue by_value;
  std::vector<bool> taken(activity.deliveries.size());
  for (const AppTransaction& transaction : activity.transactions) {
    if (transaction.delivery && !transaction.only_error) taken[*transaction.delivery] = true;
  }
  for (std::size_t id = 0; id < activity.deliveries.size(); ++id) {
    if (taken[id]) continue;
    for (const std::string& value : activity.deliveries[id].message->values())
      by_value[value].push_back(id);
  }
  if (by_value.empty()) return;
  for (AppTransaction& transaction : activity.transactions) {
    if (transaction.delivery || transaction.only_error) continue;
    const auto id = delivery_by_value(activity, transaction, by_value);
    if (!id ||
        (!transaction.thread.empty() && transaction.thread != activity.deliveries[*id].thread))
      continue;
    transaction.delivery = id;
    if (transaction.trace.empty()) transaction.trace = activity.deliveries[*id].trace;
  }
}

bool can_have_raised(const AppTransaction& bare, const AppTransaction& error) {
  const Micros delay = time_between(bare.statements.back().end, error.statements.back().end);
  const bool close = bare.delivery && error.delivery ? bare.delivery == error.delivery
                                                     : delay >= 0ms && delay < 500ms;
  return close && error.error && error_fits(*error.error, bare.statements.back());
}

void tie_errors(Activity& activity) {
  std::vector<AppTransaction*> rolled_back;
  for (AppTransaction& transaction : activity.transactions) {
    if (transaction.thread.empty() && transaction.ending == Ending::rollback)
      rolled_back.push_back(&transaction);
  }
  std::map<AppTransaction*, std::vector<AppTransaction*>> errors_of;
  for (AppTransaction& error : activity.transactions) {
    if (!error.only_error) continue;
    std::vector<AppTransaction*> fitting = rolled_back;
    std::erase_if(fitting,
                  [&](const AppTransaction* bare) { return !can_have_raised(*bare, error); });
    if (fitting.size() == 1) errors_of[fitting.front()].push_back(&error);
  }
  for (const auto& [bare, errors] : errors_of) {
    if (errors.size() != 1) continue;
    bare->error = errors.front()->error;
    if (bare->trace.empty()) bare->trace = errors.front()->trace;
    if (!bare->delivery) bare->delivery = errors.front()->delivery;
    errors.front()->statements.clear();
  }
  std::erase_if(activity.transactions,
                [](const AppTransaction& transaction) { return transaction.statements.empty(); });
}

}  // namespace

void tie_bare_logs(Activity& activity) {
  tie_deliveries(activity);
  tie_errors(activity);
}

}  // namespace unknot::linking
