#include "analysis/cycle/fingerprint.hpp"

#include <unordered_map>

#include "analysis/cycle/graph.hpp"
#include "analysis/cycle/statement_terms.hpp"
#include "model/text.hpp"
#include "sql/prepared.hpp"

namespace unknot::analysis {
namespace {

/// A log repeats a few statements with other values.
const std::string& describe_statement(std::string_view text) {
  constexpr std::size_t max_known = 4096;
  thread_local std::unordered_map<std::uint64_t, std::string> known;
  if (known.size() == max_known) known.clear();
  const auto [entry, is_new] = known.try_emplace(sql::Prepared(text).shared()->id);
  if (is_new) entry->second = statement_terms(text);
  return entry->second;
}

/// Record and next-key locks count as one: servers and isolation levels differ in that.
std::string describe_wait(const Report& report, const Transaction& transaction) {
  if (!transaction.waits_for) return "";
  const Lock& lock = *transaction.waits_for;
  const Transaction* holder = next_in_ring(report, transaction);
  std::string_view what = "row";
  if (lock.kind == LockKind::table) {
    what = "table";
  } else if (lock.kind == LockKind::insert_intention) {
    what = "gap";
  } else if (holder != nullptr && !lock.records.empty() &&
             same_awaited_target(transaction, *holder)) {
    what = "same row";
  }
  return concat({lowered(lock.table), " ", lowered(lock.index.value_or("")), " ",
                 name_of(lock.mode), " ", what});
}

}  // namespace

std::string fingerprint_of(const Report& report) {
  std::vector<std::string> sides;
  sides.reserve(report.transactions.size());
  for (const Transaction& transaction : report.transactions)
    sides.push_back(concat(
        {describe_statement(transaction.text()), " waits ", describe_wait(report, transaction)}));
  if (report.too_deep) sides.emplace_back("too deep");
  std::ranges::sort(sides);
  sides.erase(std::ranges::unique(sides).begin(),
              sides.end());  // So a longer ring of the same statements is alike.
  return fingerprint_from(join(sides, "\n"));
}

std::string fingerprint_of_statement(std::string_view text) {
  return fingerprint_from(describe_statement(text));
}

}  // namespace unknot::analysis
