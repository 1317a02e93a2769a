#include "cycle/fingerprint.hpp"

#include "cycle/graph.hpp"
#include "cycle/statement_terms.hpp"
#include "model/text.hpp"

namespace unknot::cycle {
namespace {

/// Record and next-key locks count as one: servers and isolation levels differ in that.
std::string_view awaited_by(const Report& report, const Transaction& transaction,
                            const Lock& lock) {
  if (lock.kind == LockKind::table) return "table";
  if (lock.kind == LockKind::insert_intention) return "gap";
  const Transaction* holder = next_in_ring(report, transaction);
  const bool is_the_same =
      holder != nullptr && !lock.records.empty() && same_awaited_target(transaction, *holder);
  return is_the_same ? "same row" : "row";
}

std::string describe_wait(const Report& report, const Transaction& transaction,
                          const Naming& naming) {
  if (!transaction.waits_for) return "";
  const Lock& lock = *transaction.waits_for;
  return concat({naming.table(lock.table), " ",
                 lowered(naming.part_of(lock.table, lock.index.value_or(""))), " ",
                 name_of(lock.mode), " ", awaited_by(report, transaction, lock)});
}

std::string describe(const Report& report, const Naming& naming) {
  std::vector<std::string> sides;
  sides.reserve(report.transactions.size());
  for (const Transaction& transaction : report.transactions)
    sides.push_back(concat({statement_terms(transaction.text(), naming), " waits ",
                            describe_wait(report, transaction, naming)}));
  if (report.too_deep) sides.emplace_back("too deep");
  std::ranges::sort(sides);
  // So that a longer ring of the same statements is alike.
  sides.erase(std::ranges::unique(sides).begin(), sides.end());
  return join(sides, "\n");
}

/// Of all that `describe` goes by.
std::uint64_t hash_of(const Report& report, const std::vector<locking::PlannedStatement>& waiting) {
  std::uint64_t hash = report.too_deep ? 1 : 0;
  for (std::size_t i = 0; i < waiting.size(); ++i) {
    const Transaction& transaction = report.transactions[i];
    hash = mixed(hash, waiting[i].statement.shared()->id);
    if (!transaction.waits_for) continue;
    const Lock& lock = *transaction.waits_for;
    hash = quick_hash(lock.table, hash);
    if (lock.index) hash = quick_hash(*lock.index, hash);
    hash = quick_hash(awaited_by(report, transaction, lock),
                      mixed(hash, static_cast<unsigned>(lock.mode)));
  }
  return hash;
}

}  // namespace

std::string Fingerprints::of(const Report& report,
                             const std::vector<locking::PlannedStatement>& waiting) {
  constexpr std::size_t max_known = 16'384;
  if (known_.size() == max_known) known_.clear();
  const auto [entry, is_new] = known_.try_emplace(hash_of(report, waiting));
  if (is_new) entry->second = fingerprint_of(report);
  return entry->second;
}

std::string fingerprint_of(const Report& report, const Naming& naming) {
  return fingerprint_from(describe(report, naming));
}

std::string fingerprint_of_statement(std::string_view text, const Naming& naming) {
  return fingerprint_from(statement_terms(text, naming));
}

}  // namespace unknot::cycle
