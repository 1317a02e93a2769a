#include "workload/workload.hpp"

#include <unordered_set>

#include "model/family.hpp"
#include "sql/outline.hpp"
#include "workload/folding.hpp"
#include "workload/parameters.hpp"

namespace unknot::workload {
namespace {

using Planned = std::span<const locking::PlannedStatement>;

std::uint64_t hash_of(const std::vector<std::uint64_t>& shapes, std::uint64_t seed) {
  for (const std::uint64_t shape : shapes) seed = mixed(seed, shape);
  return seed;
}

std::uint64_t level_of(const AppTransaction& transaction) {
  return transaction.isolation ? 1 + static_cast<unsigned>(*transaction.isolation) : 0;
}

/// A SET or a SAVEPOINT is no part of the program.
bool is_part_of_it(const locking::PlannedStatement& statement) {
  return statement.tree().verb != sql::Verb::other || statement.plan->may_lock();
}

std::vector<std::uint64_t> shapes_of(Planned planned) {
  std::vector<std::uint64_t> shapes;
  for (const locking::PlannedStatement& statement : planned) {
    if (is_part_of_it(statement)) shapes.push_back(statement.statement.shared()->shape);
  }
  return shapes;
}

std::uint64_t lock_path_of(Planned planned) {
  std::uint64_t path = 0;
  std::unordered_set<std::string> tables;
  for (const locking::PlannedStatement& statement : planned) {
    for (const locking::Access& access : statement.plan->accesses) {
      const std::string family = lowered(family_name(access.table));
      if (access.mode && tables.insert(family).second)
        path = quick_hash(name_of(statement.tree().verb), quick_hash(family, path));
    }
  }
  return path;
}

/// A loop that one of them lacks had one turn there.
void merge_loops(std::vector<Loop>& known, std::vector<Loop> seen) {
  for (Loop& loop : known) {
    const auto same = std::ranges::find_if(seen, [&](const Loop& other) {
      return other.first == loop.first && other.size == loop.size;
    });
    loop.fewest_turns = same == seen.end() ? 1 : std::min(loop.fewest_turns, same->fewest_turns);
    if (same == seen.end()) continue;
    loop.most_turns = std::max(loop.most_turns, same->most_turns);
    seen.erase(same);
  }
  for (const Loop& loop : seen) known.emplace_back(loop).fewest_turns = 1;
}

}  // namespace

Workload::Membership Workload::add(const AppTransaction& transaction, Planned planned) {
  std::uint64_t as_sent = level_of(transaction);
  for (const locking::PlannedStatement& statement : planned)
    as_sent = mixed(as_sent, statement.statement.shared()->shape);
  if (recent_.size() == max_kinds) recent_.clear();
  const auto [known, is_new] = recent_.try_emplace(as_sent);
  if (is_new) known->second = classify(transaction, planned);
  if (const std::optional<std::size_t> number = known->second.kind) {
    ++tallies_[*number].count;
    offer_example(tallies_[*number], transaction);
  }
  return known->second;
}

Workload::Membership Workload::classify(const AppTransaction& transaction, Planned planned) {
  Folding folding = fold(shapes_of(planned));
  Membership membership{.lock_path = lock_path_of(planned)};
  const std::uint64_t identity = hash_of(folding.shapes, level_of(transaction));
  if (folding.shapes.empty() || (size() == max_kinds && !numbers_.contains(identity)))
    return membership;
  const auto [entry, is_new] = numbers_.try_emplace(identity, size());
  if (is_new) {
    tallies_.push_back({.loops = std::move(folding.loops)});
  } else {
    merge_loops(tallies_[entry->second].loops, std::move(folding.loops));
  }
  membership.kind = entry->second;
  return membership;
}

/// The first few that differ, for as long as there is room. Only the first hundreds are looked at.
void Workload::offer_example(Tally& tally, const AppTransaction& transaction) {
  constexpr std::size_t max_bytes = std::size_t{32} * 1024 * 1024;
  constexpr std::size_t max_offers = 200;
  if (tally.examples.size() == max_examples || tally.count > max_offers ||
      example_bytes_ > (tally.examples.empty() ? max_bytes : max_bytes / 2))
    return;
  const auto is_the_same = [&](const AppTransaction& other) {
    return std::ranges::equal(other.statements, transaction.statements, {}, &AppStatement::sql,
                              &AppStatement::sql);
  };
  if (std::ranges::any_of(tally.examples, is_the_same)) return;
  tally.examples.push_back(transaction);
  example_bytes_ += sizeof transaction;
  for (const AppStatement& statement : transaction.statements) example_bytes_ += statement.bytes();
}

Kind Workload::kind(std::size_t number) const {
  const Tally& tally = tallies_.at(number);
  Kind kind{.loops = tally.loops, .count = tally.count, .examples = tally.examples};
  std::ranges::sort(kind.loops, {},
                    [](const Loop& loop) { return std::pair(loop.first, ~loop.size); });
  std::vector<std::vector<SentStatement>> examples;
  for (const AppTransaction& example : tally.examples) {
    kind.isolation = example.isolation;
    locking::Session session = session_;
    if (!session.isolation) session.isolation = example.isolation;
    std::vector<locking::PlannedStatement> planned;
    std::vector<Source> sources;
    for (const AppStatement& sent : example.statements) {
      locking::PlannedStatement statement = model_.plan(sent, session);
      if (!is_part_of_it(statement)) continue;
      planned.push_back(std::move(statement));
      sources.push_back(sent.source);
    }
    const Folding folding = fold(shapes_of(planned));
    std::vector<SentStatement>& own = examples.emplace_back();
    for (std::size_t i = 0; i < planned.size(); ++i) {
      using enum Evidence;
      own.push_back(
          {folding.positions[i], planned[i].statement.with_own_values(planned[i].tree())});
      if (folding.positions[i] == kind.statements.size())
        kind.statements.push_back(
            {planned[i].plan, {}, planned[i].tree().whole() ? logged : cut_short, sources[i]});
    }
  }
  find_parameters(kind, examples);
  return kind;
}

}  // namespace unknot::workload
