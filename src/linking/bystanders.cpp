#include "linking/bystanders.hpp"

#include "locking/coverage.hpp"

namespace unknot::linking {
namespace {

constexpr std::size_t max_bystanders = 24;

}  // namespace

BystanderFinder::BystanderFinder(const Activity& activity) : activity_(activity) {
  std::unordered_map<std::uint64_t, std::size_t> numbers;
  std::vector<std::uint64_t> shapes;
  for (std::size_t i = 0; i < activity.transactions.size(); ++i) {
    const AppTransaction& transaction = activity.transactions[i];
    if (transaction.ending == Ending::rollback || transaction.error) continue;
    // Nothing shows that those statements belong together.
    if (transaction.bounds == Basis::unknown && !transaction.start_certain &&
        transaction.statements.size() > 1)
      continue;
    shapes.clear();
    std::uint64_t path = 0;
    for (const AppStatement& sent : transaction.statements) {
      const locking::PlannedStatement planned = activity.model.plan(sent, activity.session);
      const std::uint64_t shape = planned.statement.shared()->shape;
      if (!planned.plan->locks() || has(shapes, shape)) continue;
      shapes.push_back(shape);
      path = mixed(path, shape);
    }
    const auto [number, is_new] = numbers.try_emplace(path, paths_.size());
    if (is_new) paths_.push_back({0, i});
    Path& own = paths_[number->second];
    ++own.count;
    // A loop shows only where it has several turns.
    if (transaction.statements.size() > activity.transactions[own.example].statements.size())
      own.example = i;
  }
  std::ranges::stable_sort(paths_, std::greater{}, &Path::count);
}

BystanderFinder::Bystanders BystanderFinder::find(const Deadlock& deadlock) {
  std::set<std::string> tables;
  for (const Transaction& side : deadlock.report.transactions) {
    if (side.waits_for) tables.insert(side.waits_for->table);
  }
  const auto [known, is_new] = by_tables_.try_emplace(tables);
  if (!is_new) return known->second;
  const auto locks_a_table = [&](const locking::PlannedStatement& statement) {
    return std::ranges::any_of(
        tables, [&](const std::string& table) { return locking::locks_table(statement, table); });
  };
  std::vector<AppTransaction> found;
  for (const Path& path : paths_) {
    if (found.size() < max_bystanders &&
        std::ranges::any_of(activity_.planned(path.example), locks_a_table))
      found.push_back(activity_.transactions[path.example]);
  }
  if (!found.empty())
    known->second = std::make_shared<const std::vector<AppTransaction>>(std::move(found));
  return known->second;
}

}  // namespace unknot::linking
