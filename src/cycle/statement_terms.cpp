#include "cycle/statement_terms.hpp"

#include "sql/token.hpp"

namespace unknot::cycle {
namespace {

using sql::Token;
using sql::Tokens;

bool ends_table_list(const Token& token) {
  return token.is_any({"where", "set", "values", "value", "select", "group", "order", "limit",
                       "having", "for", "lock", "union", "window", "into", "duplicate"});
}

bool can_be_table(const Token& token) {
  return token.is_name() && !ends_table_list(token) &&
         !token.is_any({"join", "straight_join", "inner", "left", "right", "cross", "natural", "on",
                        "using", "use", "force", "ignore", "partition", "from", "dual"});
}

/// `tokens` start at the verb.
std::string first_table(Tokens tokens) {
  std::vector<bool> in_table_list{tokens.front().is("update")};  // One per open parenthesis.
  bool expected = tokens.front().is_any({"update", "insert", "replace"});
  for (std::size_t at = 1; at < tokens.size(); ++at) {
    const Token& token = tokens[at];
    if (expected && token.is_any({"low_priority", "high_priority", "delayed", "ignore", "into"}))
      continue;
    if (expected && can_be_table(token)) {
      const bool qualified =
          at + 2 < tokens.size() && tokens[at + 1].is(".") && tokens[at + 2].is_name();
      return lowered(tokens[qualified ? at + 2 : at].unquoted());
    }
    if (token.is("(")) in_table_list.push_back(false);
    if (token.is(")") && in_table_list.size() > 1) in_table_list.pop_back();
    if (token.is("from")) in_table_list.back() = true;
    if (ends_table_list(token)) in_table_list.back() = false;
    expected =
        token.is_any({"from", "join", "straight_join"}) || (token.is(",") && in_table_list.back());
  }
  return "";
}

std::vector<std::string> compared_columns(Tokens tokens) {
  tokens = sql::after(tokens, sql::find_top_level(tokens, {"where"}) + 1);
  tokens = tokens.first(sql::find_top_level(
      tokens, {"group", "order", "limit", "having", "for", "lock", "union", "on"}));
  std::vector<std::string> columns;
  for (std::size_t at = 0; at + 1 < tokens.size(); ++at) {
    const bool compared = tokens[at + 1].is_any(
        {"=", "<=>", "<", ">", "<=", ">=", "<>", "!=", "in", "is", "like", "between", "not"});
    if (compared && tokens[at].is_name() && !tokens[at].is_any({"not", "is", "and", "or"}))
      add_once(columns, lowered(tokens[at].unquoted()));
  }
  std::ranges::sort(columns);
  return columns;
}

}  // namespace

std::string statement_terms(std::string_view text, const Naming& naming) {
  const std::vector<Token> all = sql::tokenize(text);
  Tokens tokens = all;
  if (!tokens.empty() && tokens.front().is("with"))
    tokens = sql::after(tokens, sql::find_top_level(tokens, {"select", "update", "delete"}));
  if (tokens.empty() || !tokens.front().is_any({"select", "insert", "replace", "update", "delete"}))
    return "SQL  []";
  const bool upsert =
      tokens.front().is("replace") ||
      (tokens.front().is("insert") && sql::find_top_level(tokens, {"duplicate"}) < tokens.size());
  return concat({raised(tokens.front().text), upsert ? "+ " : " ",
                 naming.table(first_table(tokens)), " [", join(compared_columns(tokens), ","),
                 "]"});
}

}  // namespace unknot::cycle
