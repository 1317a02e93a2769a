#include "linking/bystanders.hpp"

#include "locking/coverage.hpp"

namespace unknot::linking {
namespace {

constexpr std::size_t max_bystanders = 24;

/// The transactions that take their locks by the same statements, in one order.
struct Path {
  std::size_t count = 0;
  std::size_t example = 0;
};

/// The commonest first.
std::vector<Path> paths_in(const Activity& activity) {
  std::vector<Path> paths;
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
    const auto [number, is_new] = numbers.try_emplace(path, paths.size());
    if (is_new) paths.push_back({0, i});
    Path& own = paths[number->second];
    ++own.count;
    // A loop shows only where it has several turns.
    if (transaction.statements.size() > activity.transactions[own.example].statements.size())
      own.example = i;
  }
  std::ranges::stable_sort(paths, std::greater{}, &Path::count);
  return paths;
}

std::vector<AppTransaction> examples_on(const std::set<std::string>& tables,
                                        const std::vector<Path>& paths, const Activity& activity) {
  const auto locks_a_table = [&](const locking::PlannedStatement& statement) {
    return std::ranges::any_of(
        tables, [&](const std::string& table) { return locking::locks_table(statement, table); });
  };
  std::vector<AppTransaction> found;
  for (const Path& path : paths) {
    if (found.size() < max_bystanders &&
        std::ranges::any_of(activity.planned(path.example), locks_a_table))
      found.push_back(activity.transactions[path.example]);
  }
  return found;
}

}  // namespace

void Bystanders::add_to(std::vector<Deadlock>& deadlocks, const Activity& activity) {
  std::optional<std::vector<Path>> paths;
  std::set<std::set<std::string>> searched;
  for (Deadlock& deadlock : deadlocks) {
    if (deadlock.bystanders) continue;
    std::set<std::string> tables;
    for (const Transaction& side : deadlock.report.transactions) {
      if (side.waits_for) tables.insert(side.waits_for->table);
    }
    auto& known = by_tables_[tables];
    if (!known && searched.insert(tables).second) {
      if (!paths) paths = paths_in(activity);
      if (auto found = examples_on(tables, *paths, activity); !found.empty())
        known = std::make_shared<const std::vector<AppTransaction>>(std::move(found));
    }
    deadlock.bystanders = known;
  }
}

}  // namespace unknot::linking
