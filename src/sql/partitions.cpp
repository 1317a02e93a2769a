#include "sql/partitions.hpp"

#include "sql/confine.hpp"

namespace unknot::sql {
namespace {

/// "(a, b)", for the parenthesis that starts `tokens`; empty if anything in it may not be run.
std::string list_in(Tokens tokens) {
  std::vector<std::string> items;
  for (const Tokens item : split_top_level(enclosed(tokens), ",")) {
    items.push_back(item[0].is("maxvalue") ? "MAXVALUE" : confine_expression(text_of(item)));
  }
  return has(items, "") ? "" : "(" + join(items, ", ") + ")";
}

std::string partition_in(Tokens tokens) {
  if (tokens.size() < 2 || !tokens[0].is("partition")) return "";
  std::string name = "PARTITION " + quote_name(tokens[1].unquoted());
  if (tokens.size() < 5 || !tokens[2].is("values")) return name;
  const bool by_list = tokens[3].is("in");
  const Tokens bound = after(tokens, by_list ? 4 : 5);
  const std::string values =
      !bound.empty() && bound[0].is("maxvalue") ? "MAXVALUE" : list_in(bound);
  return values.empty() ? ""
                        : concat({name, by_list ? " VALUES IN " : " VALUES LESS THAN ", values});
}

}  // namespace

std::string partition_clause(Tokens options) {
  Tokens rest = after(options, find_top_level(options, {"partition"}) + 2);
  std::string clause = "PARTITION BY ";
  for (; !rest.empty() && rest[0].is_any({"linear", "range", "list", "hash", "key", "columns"});
       rest = rest.subspan(1))
    clause += raised(rest[0].text) + " ";
  const std::string key = !rest.empty() && rest[0].is("(") ? list_in(rest) : "";
  if (key.empty()) return "";
  clause += key;
  rest = after(rest, enclosed(rest).size() + 2);
  if (rest.size() > 1 && rest[0].is("partitions") && to_number<int>(rest[1].text))
    return concat({clause, " PARTITIONS ", rest[1].text});
  if (rest.empty() || !rest[0].is("(")) return "";
  std::vector<std::string> partitions;
  for (const Tokens one : split_top_level(enclosed(rest), ","))
    partitions.push_back(partition_in(one));
  return has(partitions, "") ? "" : concat({clause, " (", join(partitions, ", "), ")"});
}

}  // namespace unknot::sql
