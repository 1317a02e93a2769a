#include "analysis/linking/statement_index.hpp"

#include <algorithm>
#include <utility>

#include "sql/form.hpp"

namespace unknot::analysis {

StatementIndex::StatementIndex(const Activity& activity) : activity_(activity) {
  sql::Signature signature;
  for (std::size_t id = 0; id < activity.transactions.size(); ++id) {
    const std::vector<AppStatement>& statements = activity.transactions[id].statements;
    for (std::size_t position = 0; position < statements.size(); ++position) {
      sql::read_signature(statements[position].sql, signature);
      if (signature.shape.empty()) {
        wildcards_.push_back({id, position});
      } else if (std::ranges::all_of(signature.values, &sql::Value::known)) {
        shapes_[signature.shape].by_values.emplace_back(sql::value_digest(signature),
                                                        Place{id, position});
      } else {
        shapes_[signature.shape].with_placeholders.push_back({id, position});
      }
    }
  }
  for (auto& entry : shapes_) std::ranges::sort(entry.second.by_values);
}

std::vector<Place> StatementIndex::find(const Transaction& printed) const {
  constexpr std::size_t shortest_cut = 250;  // Old servers print 300 bytes of a statement.
  std::vector<Place> found;
  const std::string text = printed.statement.value_or("");
  if (!printed.statement_cut) {
    const sql::Signature whole = sql::signature_of(text);
    if (const auto shape = shapes_.find(whole.shape); shape != shapes_.end())
      collect(shape->second, whole, false, found);
  }
  if (found.empty() && (printed.statement_cut || text.size() >= shortest_cut)) {
    const sql::Signature start = sql::signature_of(text, true);
    for (const auto& [key, shape] : shapes_) {
      if (key.starts_with(start.shape)) collect(shape, start, true, found);
    }
  }
  found.insert(found.end(), wildcards_.begin(), wildcards_.end());
  std::ranges::sort(found);
  return found;
}

void StatementIndex::collect(const Shape& shape, const sql::Signature& wanted, bool cut,
                             std::vector<Place>& found) const {
  std::string_view last_text;  // Hot statements repeat to the letter.
  sql::Signature sent;
  bool fits = false;
  const auto add_if_it_fits = [&](const Place& place) {
    const std::string& text =
        activity_.transactions[place.transaction].statements[place.position].sql;
    if (std::exchange(last_text, text) != text) {
      sql::read_signature(text, sent);
      fits = sql::same_statement(wanted, cut, sent);
    }
    if (fits) found.push_back(place);
  };
  std::ranges::for_each(shape.with_placeholders, add_if_it_fits);
  std::span alike(shape.by_values);
  if (!cut && sql::has_exact_values(wanted))
    alike = std::ranges::equal_range(alike, sql::value_digest(wanted), {},
                                     [](const auto& entry) { return entry.first; });
  for (const auto& entry : alike) add_if_it_fits(entry.second);
}

}  // namespace unknot::analysis
