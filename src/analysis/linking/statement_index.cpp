#include "analysis/linking/statement_index.hpp"

#include <algorithm>
#include <utility>

#include "sql/prepared.hpp"

namespace unknot::analysis {

StatementIndex::StatementIndex(const Activity& activity) : activity_(activity) {
  sql::Signature signature;
  for (std::size_t id = 0; id < activity.transactions.size(); ++id) {
    const std::vector<AppStatement>& statements = activity.transactions[id].statements;
    for (std::size_t position = 0; position < statements.size(); ++position) {
      sql::Prepared(statements[position].sql).read_signature(signature);
      if (signature.digest.empty()) {
        wildcards_.push_back({id, position});
      } else if (std::ranges::all_of(signature.values, &sql::Value::known)) {
        by_digest_[signature.digest].by_values.emplace_back(sql::value_digest(signature),
                                                            Place{id, position});
      } else {
        by_digest_[signature.digest].with_placeholders.push_back({id, position});
      }
    }
  }
  for (auto& entry : by_digest_) std::ranges::sort(entry.second.by_values);
}

std::vector<Place> StatementIndex::find(const Transaction& printed) const {
  constexpr std::size_t shortest_cut = 250;  // Old servers print 300 bytes of a statement.
  std::vector<Place> found;
  const std::string text = printed.statement.value_or("");
  if (!printed.statement_cut) {
    const sql::Signature whole = sql::signature_of(text);
    if (const auto alike = by_digest_.find(whole.digest); alike != by_digest_.end())
      collect(alike->second, whole, false, found);
  }
  if (found.empty() && (printed.statement_cut || text.size() >= shortest_cut)) {
    const sql::Signature start = sql::signature_of(text, true);
    for (const auto& [key, alike] : by_digest_) {
      if (key.starts_with(start.digest)) collect(alike, start, true, found);
    }
  }
  found.insert(found.end(), wildcards_.begin(), wildcards_.end());
  std::ranges::sort(found);
  return found;
}

void StatementIndex::collect(const Executions& alike, const sql::Signature& wanted, bool cut,
                             std::vector<Place>& found) const {
  std::string_view last_text;  // Hot statements repeat to the letter.
  sql::Signature sent;
  bool fits = false;
  const auto add_if_it_fits = [&](const Place& place) {
    const std::string& text =
        activity_.transactions[place.transaction].statements[place.position].sql;
    if (std::exchange(last_text, text) != text) {
      sql::Prepared(text).read_signature(sent);
      fits = sql::same_statement(wanted, cut, sent);
    }
    if (fits) found.push_back(place);
  };
  std::ranges::for_each(alike.with_placeholders, add_if_it_fits);
  std::span same_values(alike.by_values);
  if (!cut && sql::has_exact_values(wanted))
    same_values = std::ranges::equal_range(same_values, sql::value_digest(wanted), {},
                                           [](const auto& entry) { return entry.first; });
  for (const auto& entry : same_values) add_if_it_fits(entry.second);
}

}  // namespace unknot::analysis
