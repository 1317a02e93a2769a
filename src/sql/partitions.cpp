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

struct Partitions {
  std::string method{};  ///< "PARTITION BY HASH (`id`)"; empty if it is not understood.
  int count = 0;         ///< If they are not listed.
  std::vector<std::string> listed{};

  [[nodiscard]] std::string clause() const {
    if (method.empty() || has(listed, "")) return "";
    if (!listed.empty()) return concat({method, " (", join(listed, ", "), ")"});
    return count > 0 ? concat({method, " PARTITIONS ", std::to_string(count)}) : "";
  }
};

std::vector<std::string> partitions_listed(Tokens parenthesis) {
  std::vector<std::string> partitions;
  for (const Tokens one : split_top_level(enclosed(parenthesis), ","))
    partitions.push_back(partition_in(one));
  return partitions;
}

int count_of_partitions(Tokens tokens) {
  return tokens.empty() ? 0 : to_number<std::uint16_t>(tokens[0].text).value_or(0);
}

Partitions partitions_among(Tokens options) {
  Tokens rest = after(options, find_top_level(options, {"partition"}) + 2);
  std::string method = "PARTITION BY ";
  for (; !rest.empty() && rest[0].is_any({"linear", "range", "list", "hash", "key", "columns"});
       rest = rest.subspan(1))
    method += raised(rest[0].text) + " ";
  const std::string key = !rest.empty() && rest[0].is("(") ? list_in(rest) : "";
  if (key.empty()) return {};
  rest = after(rest, enclosed(rest).size() + 2);
  if (rest.empty() || !rest[0].is("partitions")) return {method + key, 0, partitions_listed(rest)};
  return {method + key, count_of_partitions(after(rest, 1)), partitions_listed(after(rest, 2))};
}

/// Takes out those that `names` has, and returns where the first of them was.
std::ptrdiff_t take_out_partitions(std::vector<std::string>& listed, Tokens names) {
  const auto is_named = [&](const std::string& partition) {
    const std::string name = tokenize(partition).at(1).unquoted();
    return std::ranges::any_of(
        names, [&](const Token& token) { return equal_ignoring_case(token.unquoted(), name); });
  };
  const std::ptrdiff_t first = std::ranges::find_if(listed, is_named) - listed.begin();
  std::erase_if(listed, is_named);
  return first;
}

}  // namespace

std::string partition_clause(Tokens options) {
  return partitions_among(options).clause();
}

std::string repartitioned(const std::string& clause, Tokens change) {
  if (clause.empty() || change.size() < 3) return clause;
  Partitions partitions = partitions_among(tokenize(clause));
  std::vector<std::string>& listed = partitions.listed;
  const Tokens rest = change.subspan(2);
  const std::size_t list = find_top_level(rest, {"("});
  const std::vector<std::string> added = partitions_listed(rest.subspan(list));
  if (change[0].is_any({"drop", "reorganize"})) {
    const std::ptrdiff_t position = take_out_partitions(listed, rest.first(list));
    listed.insert(listed.begin() + position, added.begin(), added.end());
  } else if (change[0].is("add") && !listed.empty() && !added.empty()) {
    for (const std::string& partition : added) add_once(listed, partition);
  } else {  // Those of a hash differ only in their names.
    if (!listed.empty()) partitions.count = static_cast<int>(listed.size());
    listed.clear();
    partitions.count += change[0].is("add")
                            ? static_cast<int>(added.size()) + count_of_partitions(rest.last(1))
                            : -count_of_partitions(rest);
  }
  return partitions.clause();
}

}  // namespace unknot::sql
