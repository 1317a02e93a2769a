#include "analysis/linking/statement_index.hpp"

#include <algorithm>

#include "sql/form.hpp"

namespace unknot::analysis {

StatementIndex::StatementIndex(const Activity& activity) : activity_(activity) {
  for (std::size_t id = 0; id < activity.transactions.size(); ++id) {
    const std::vector<AppStatement>& statements = activity.transactions[id].statements;
    for (std::size_t position = 0; position < statements.size(); ++position) {
      const sql::Signature signature = sql::signature_in(statements[position].sql);
      if (signature.shape.empty()) {
        wildcards_.push_back({id, position});
      } else if (std::ranges::all_of(signature.values, &sql::Value::known)) {
        shapes_[signature.shape].by_values[sql::value_digest(signature)].push_back({id, position});
      } else {
        shapes_[signature.shape].with_placeholders.push_back({id, position});
      }
    }
  }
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
  const auto add_fitting = [&](const std::vector<Place>& places) {
    std::string_view last_text;  // Hot statements repeat to the letter.
    bool fits = false;
    for (const Place& place : places) {
      const std::string& text =
          activity_.transactions[place.transaction].statements[place.position].sql;
      if (text != last_text) fits = sql::same_statement(wanted, cut, sql::signature_in(text));
      last_text = text;
      if (fits) found.push_back(place);
    }
  };
  add_fitting(shape.with_placeholders);
  if (cut || !sql::has_exact_values(wanted)) {
    for (const auto& entry : shape.by_values) add_fitting(entry.second);
  } else if (const auto same = shape.by_values.find(sql::value_digest(wanted));
             same != shape.by_values.end()) {
    add_fitting(same->second);
  }
}

}  // namespace unknot::analysis
