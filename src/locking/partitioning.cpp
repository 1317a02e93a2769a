#include "locking/partitioning.hpp"

#include "sql/collation.hpp"
#include "sql/evaluator.hpp"
#include "sql/parser.hpp"
#include "sql/token.hpp"

namespace unknot::locking {
namespace {

/// `tokens` go on to a parenthesis, which has them.
std::vector<sql::Expression> expressions_in(sql::Tokens tokens) {
  std::vector<sql::Expression> all;
  const sql::Tokens list = sql::enclosed(sql::after(tokens, sql::find_top_level(tokens, {"("})));
  for (const sql::Tokens item : sql::split_top_level(list, ","))
    all.push_back(sql::parse_expression(sql::text_of(item)).value_or(sql::Expression()));
  return all;
}

}  // namespace

Partitioning::Partitioning(const Table& table) {
  if (!table.partitioned) return;
  rule_ = Rule::unknown;
  const std::vector<sql::Token> all = sql::tokenize(table.partitioning);
  const sql::Tokens clause = sql::after(all, 2);  // PARTITION BY
  key_ = expressions_in(clause);
  if (key_.size() != 1 || !clause[0].is_any({"range", "list", "hash"})) return;

  const sql::Tokens key = sql::after(clause, sql::find_top_level(clause, {"("}));
  const sql::Tokens rest = sql::after(key, sql::enclosed(key).size() + 2);
  for (const sql::Tokens partition : sql::split_top_level(sql::enclosed(rest), ",")) {
    std::vector<sql::Value>& values = bounds_.emplace_back();
    for (const sql::Expression& bound : expressions_in(partition))
      values.push_back(sql::evaluate(bound));
    if (values.empty()) values.emplace_back();
  }
  const std::size_t count =
      rest.size() == 2 ? to_number<std::size_t>(rest[1].text).value_or(0) : bounds_.size();
  constexpr std::size_t most = 8192;  // As in a server.
  if (count == 0 || count > most) return;
  count_ = count;
  rule_ = clause[0].is("hash") ? Rule::hash : Rule::range;
  if (clause[0].is("list")) rule_ = Rule::list;
}

std::vector<std::string> Partitioning::columns() const {
  std::vector<std::string> names;
  for (const sql::Expression& part : key_) {
    sql::walk(part, {.expression = [&](const sql::Expression& name) {
                if (name.is(sql::Expression::Kind::column)) add_once(names, lowered(name.name));
              }});
  }
  return names;
}

std::optional<std::size_t> Partitioning::of(const sql::Row& row) const {
  if (rule_ == Rule::none) return 0;
  const sql::Value value =
      rule_ == Rule::unknown ? sql::Value() : sql::evaluate(key_[0], sql::lookup_in(row));
  if (!value.known()) return std::nullopt;
  if (rule_ == Rule::hash)
    return static_cast<std::size_t>(
        std::abs(to_number<long long>(value.text).value_or(0) % static_cast<long long>(count_)));
  const auto found = std::ranges::find_if(bounds_, [&](const std::vector<sql::Value>& bounds) {
    if (rule_ == Rule::range)
      return !bounds[0].known() ||
             sql::compare(value, bounds[0], nullptr) == std::weak_ordering::less;
    return std::ranges::any_of(
        bounds, [&](const sql::Value& listed) { return sql::same_value(value, listed, nullptr); });
  });
  if (found == bounds_.end()) return std::nullopt;
  return static_cast<std::size_t>(found - bounds_.begin());
}

}  // namespace unknot::locking
