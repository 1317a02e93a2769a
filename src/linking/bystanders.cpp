#include "linking/bystanders.hpp"

#include <set>

#include "locking/coverage.hpp"
#include "workload/workload.hpp"

namespace unknot::linking {
namespace {

constexpr std::size_t max_bystanders = 4;
constexpr std::size_t max_members = 500;

/// Those of its statements that lock.
std::set<std::string> values_of(const AppTransaction& transaction, const Activity& activity) {
  std::set<std::string> values;
  sql::Signature signature;
  for (const AppStatement& sent : transaction.statements) {
    const locking::PlannedStatement planned = activity.model.plan(sent, activity.session);
    if (!planned.plan->locks()) continue;
    planned.statement.read_signature(signature);
    for (const sql::Value& value : signature.values) values.insert(value.text);
  }
  return values;
}

}  // namespace

BystanderFinder::BystanderFinder(const Activity& activity) : activity_(activity) {
  workload::Workload kinds(activity.model, activity.session);

  for (std::size_t i = 0; i < activity.transactions.size(); ++i) {
    const AppTransaction& transaction = activity.transactions[i];
    if (transaction.ending != Ending::commit) continue;
    std::vector<locking::PlannedStatement> planned;
    for (const AppStatement& sent : transaction.statements)
      planned.push_back(activity.model.plan(sent, activity.session));
    const auto [kind, lock_path] = kinds.add(transaction, planned);
    kinds_.resize(kinds.size());
    if (!kind) continue;
    kinds_[*kind].lock_path = lock_path;
    kinds_[*kind].transactions.push_back(i);
  }
  std::ranges::stable_sort(kinds_, std::greater{},
                           [](const Members& kind) { return kind.transactions.size(); });
}

std::vector<AppTransaction> BystanderFinder::find(const Deadlock& deadlock) const {
  std::vector<std::uint64_t> waiting;
  std::set<std::string> values;
  for (const Party& party : deadlock.parties) {
    if (!party.link) continue;
    const AppTransaction& transaction = party.link->transaction;
    waiting.push_back(
        activity_.model.prepare(transaction.statements[party.link->blocked].sql).shared()->shape);
    values.merge(values_of(transaction, activity_));
  }
  const auto is_a_partys = [&](const locking::PlannedStatement& statement) {
    return has(waiting, statement.statement.shared()->shape);
  };
  const auto locks_a_table = [&](const locking::PlannedStatement& statement) {
    return std::ranges::any_of(deadlock.report.transactions, [&](const Transaction& side) {
      return side.waits_for && locking::locks_table(statement, side.waits_for->table);
    });
  };

  std::vector<AppTransaction> found;
  std::vector<std::uint64_t> paths;
  for (const Members& kind : kinds_) {
    if (found.size() == max_bystanders) break;
    if (has(paths, kind.lock_path)) continue;
    const std::span members(kind.transactions);
    // A party's own code gets the fix.
    const std::vector<locking::PlannedStatement>& statements = activity_.planned(members[0]);
    if (std::ranges::any_of(statements, is_a_partys) ||
        std::ranges::none_of(statements, locks_a_table))
      continue;
    std::pair<std::ptrdiff_t, std::size_t> nearest{-1, 0};
    for (const std::size_t member : members.first(std::min(members.size(), max_members))) {
      const auto shared =
          std::ranges::count_if(values_of(activity_.transactions[member], activity_),
                                [&](const std::string& value) { return values.contains(value); });
      if (shared > nearest.first) nearest = {shared, member};
    }
    found.push_back(activity_.transactions[nearest.second]);
    paths.push_back(kind.lock_path);
  }
  return found;
}

}  // namespace unknot::linking
