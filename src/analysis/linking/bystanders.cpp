#include "analysis/linking/bystanders.hpp"

#include <map>

#include "locking/coverage.hpp"

namespace unknot::analysis {
namespace {

constexpr std::size_t max_bystanders = 4;
constexpr std::size_t max_members = 500;
constexpr std::size_t max_statements = 30;

struct Shape {
  std::vector<std::string> digests{};
  std::set<std::string> values{};
};

Shape shape_of(const AppTransaction& transaction, const Activity& activity) {
  Shape shape;
  for (const AppStatement& sent : transaction.statements) {
    if (!activity.model.plan(sent.sql, activity.session).plan->locks()) continue;
    const sql::Signature signature = sql::signature_of(sent.sql);
    add_once(shape.digests, signature.digest);
    for (const sql::Value& value : signature.values) shape.values.insert(value.text);
  }
  return shape;
}

}  // namespace

BystanderFinder::BystanderFinder(const Activity& activity) : activity_(activity) {
  std::map<std::vector<std::string>, std::vector<Member>> by_digests;
  for (std::size_t i = 0; i < activity.transactions.size(); ++i) {
    const AppTransaction& transaction = activity.transactions[i];
    if (transaction.ending != Ending::commit || transaction.statements.size() > max_statements)
      continue;
    Shape shape = shape_of(transaction, activity);
    std::vector<Member>& members = by_digests[shape.digests];
    if (members.size() < max_members) members.push_back({i, std::move(shape.values)});
  }
  for (auto& [digests, members] : by_digests) kinds_.push_back({digests, std::move(members)});
  std::ranges::stable_sort(kinds_, std::greater{},
                           [](const Kind& kind) { return kind.members.size(); });
}

std::vector<AppTransaction> BystanderFinder::find(const Deadlock& deadlock) const {
  std::vector<std::string> waiting;
  std::set<std::string> values;
  for (const Party& party : deadlock.parties) {
    if (!party.link) continue;
    waiting.push_back(
        sql::signature_of(party.link->transaction.statements[party.link->blocked].sql).digest);
    values.merge(shape_of(party.link->transaction, activity_).values);
  }
  const auto locks_a_table = [&](const locking::PlannedStatement& statement) {
    return std::ranges::any_of(deadlock.report.transactions, [&](const Transaction& side) {
      return side.waits_for && locking::locks_table(statement, side.waits_for->table);
    });
  };
  std::vector<AppTransaction> found;
  for (const Kind& kind : kinds_) {
    // A party's own code gets the fix.
    if (found.size() == max_bystanders ||
        std::ranges::find_first_of(kind.digests, waiting) != kind.digests.end() ||
        std::ranges::none_of(activity_.planned(kind.members[0].transaction), locks_a_table))
      continue;
    const Member& nearest = *std::ranges::max_element(kind.members, {}, [&](const Member& member) {
      return std::ranges::count_if(
          member.values, [&](const std::string& value) { return values.contains(value); });
    });
    found.push_back(activity_.transactions[nearest.transaction]);
  }
  return found;
}

}  // namespace unknot::analysis
