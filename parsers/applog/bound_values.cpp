#include "parsers/applog/bound_values.hpp"

#include <fmt/core.h>

#include "model/text.hpp"
#include "model/time.hpp"
#include "parsers/applog/sql_text.hpp"
#include "parsers/regex.hpp"
#include "sql/value.hpp"

namespace unknot::parsers {
namespace {

constexpr int max_list_depth = 8;

/// A value, or a list or dictionary of them.
struct Item {
  std::string key{};
  std::string literal = "?";
  char bracket = 0;
  std::vector<Item> items{};
};

Item take_item(sql::Tokens& tokens, int depth);

/// Up to the closing bracket, and past it.
std::vector<Item> take_items(sql::Tokens& tokens, int depth) {
  std::vector<Item> items;
  while (!tokens.empty() && !tokens[0].is_any({")", "]", "}"})) {
    std::string key;
    if (tokens.size() > 2 && tokens[0].kind == sql::TokenKind::string && tokens[1].is(":")) {
      key = tokens[0].unquoted();
      tokens = tokens.subspan(2);
    }
    items.push_back(take_item(tokens, depth));
    items.back().key = std::move(key);
    for (; !tokens.empty() && !tokens[0].is_any({",", ")", "]", "}"}); take_item(tokens, depth))
      items.back() = {items.back().key};  // It is more than a value.
    if (!tokens.empty() && tokens[0].is(",")) tokens = tokens.subspan(1);
  }
  tokens = sql::after(tokens, 1);
  return items;
}

/// Python prints these two as calls.
std::string from_call(const std::string& name, const std::vector<Item>& arguments) {
  std::vector<int> parts;
  for (const Item& argument : arguments)
    parts.push_back(to_number<int>(argument.literal).value_or(-1));
  if (name == "Decimal" && arguments.size() == 1) return arguments[0].literal;
  if (parts.size() < 3 || has(parts, -1)) return "?";
  parts.resize(7);
  const std::string day = fmt::format("{:04}-{:02}-{:02}", parts[0], parts[1], parts[2]);
  if (name == "datetime.date") return sql::quote_string(day);
  if (name != "datetime.datetime") return "?";
  return fmt::format("'{} {:02}:{:02}:{:02}.{:06}'", day, parts[3], parts[4], parts[5], parts[6]);
}

/// java.util.Date prints "Tue Mar 04 10:15:02 UTC 2025". The driver sends that wall clock's time.
std::optional<std::string> from_java_date(std::string_view value) {
  static const Regex date(
      R"(^\w{3} (?<month>\w{3}) (?<day>\d\d) (?<time>[\d:]{8}) \S+ (?<year>\d{4})$)");
  const auto match = date.search(value);
  if (!match) return std::nullopt;
  const std::optional<Timestamp> time = parse_timestamp(concat(
      {(*match)["day"], " ", (*match)["month"], " ", (*match)["year"], " ", (*match)["time"]}));
  return time ? std::optional(sql::quote_string(format_time(time->wall))) : std::nullopt;
}

/// Takes one token at least.
Item take_item(sql::Tokens& tokens, int depth) {
  const sql::Token first = tokens[0];
  if (depth < max_list_depth && first.is_any({"(", "[", "{"})) {
    tokens = tokens.subspan(1);
    return {.bracket = first.text[0], .items = take_items(tokens, depth + 1)};
  }
  if (const auto value = sql::take_value(tokens)) {
    const bool is_exact = first.kind != sql::TokenKind::binary && !first.unclosed &&
                          !contains(first.text, "\\u") && !contains(first.text, "\\x") &&
                          !contains(first.text, " truncated) ... ");
    return {.literal = is_exact ? sql::to_sql(*value) : "?"};
  }
  std::string name(first.text);
  for (tokens = tokens.subspan(1); tokens.size() > 1 && tokens[0].is(".");
       tokens = tokens.subspan(2))
    name.append(".").append(tokens[1].text);
  if (name == "None" || name == "nil") return {.literal = "NULL"};
  if (depth >= max_list_depth || tokens.empty() || !tokens[0].is("(")) return {};
  tokens = tokens.subspan(1);
  return {.literal = from_call(name, take_items(tokens, depth + 1))};
}

/// With `?` for Python's parameters, whose names it adds to `names`.
std::string with_question_marks(std::string_view text, std::vector<std::string>& names) {
  static const Regex parameter(
      R"((?:'(?:[^'\\]|\\.)*+'|(?:--\s|#).*|/\*(?s:.*?)\*/)(*SKIP)(*FAIL)|%(?:\((?<name>\w+)\))?s\b)");
  std::string result;
  std::size_t copied = 0;
  while (const auto match = parameter.search(text, copied)) {
    result.append(text.substr(copied, match->begin - copied)).append("?");
    copied = match->end;
    names.emplace_back((*match)["name"]);
  }
  result.append(text.substr(copied));
  return names.empty() ? result : replace_all(result, "%%", "%");
}

std::vector<std::string> literals_of(const std::vector<Item>& row,
                                     const std::vector<std::string>& names) {
  std::vector<std::string> literals;
  if (!names.empty() && !names[0].empty()) {
    for (const std::string& name : names) {
      const auto item = std::ranges::find(row, name, &Item::key);
      literals.push_back(item == row.end() ? "?" : item->literal);
    }
    return literals;
  }
  for (const Item& item : row) {
    const bool has_its_name = item.bracket == '[' && item.items.size() == 2;  // As Rails prints it.
    literals.push_back(has_its_name ? item.items[1].literal : item.literal);
  }
  return literals;
}

}  // namespace

std::size_t parameters_in(std::string_view prepared) {
  return static_cast<std::size_t>(
      std::ranges::count(sql::tokenize(prepared), sql::TokenKind::placeholder, &sql::Token::kind));
}

std::string filled_with(std::string_view prepared, const std::vector<std::string>& literals) {
  std::string text;
  std::size_t copied = 0;
  std::size_t used = 0;
  sql::Tokenizer tokenizer(prepared);
  for (sql::Token token; used < literals.size() && tokenizer.next(token);) {
    if (token.kind != sql::TokenKind::placeholder) continue;
    const auto at = static_cast<std::size_t>(token.text.begin() - prepared.begin());
    text.append(prepared.substr(copied, at - copied)).append(literals[used++]);
    copied = at + 1;
  }
  return text.append(prepared.substr(copied));
}

std::string from_jdbc(std::string_view value, std::string_view type) {
  static const Regex numeric("INT|NUMERIC|DECIMAL|DOUBLE|FLOAT|REAL|BOOLEAN|BIT");
  static const Regex number(R"(^(?:-?[\d.]+(?:E[-+]?\d+)?|true|false)$)");
  static const Regex opaque("^$|BINARY|LOB|UUID|JSON|ARRAY|OBJECT");
  if (value == "null") return "NULL";
  if (const auto time = from_java_date(value); time && !contains(type, "CHAR")) return *time;
  // An enum is printed by its name, even where its number is sent.
  if (numeric.found_in(type)) return number.found_in(value) ? std::string(value) : "?";
  return opaque.found_in(type) ? "?" : sql::quote_string(value);
}

std::string from_mybatis(std::string_view prepared, std::string_view parameters) {
  static const Regex parameter(
      R"(\G(?:null|(?<value>.*?)\((?<type>[A-Z]\w*|byte\[\])\))(?:, |\s*$))");
  static const Regex bare(
      "^(?:Long|Integer|Short|Byte|Double|Float|BigDecimal|BigInteger|Boolean)$");
  std::vector<std::string> literals;
  std::size_t read = 0;
  while (const auto match = parameter.search(parameters, read)) {
    read = match->end;
    const std::string_view value = (*match)["value"];
    const std::string_view type = (*match)["type"];
    if (type.empty()) {
      literals.emplace_back("NULL");
    } else if (type == "byte[]" || type.ends_with("Stream") || type.ends_with("Reader")) {
      literals.emplace_back("?");
    } else {
      literals.push_back(bare.found_in(type) ? std::string(value) : sql::quote_string(value));
    }
  }
  return filled_with(prepared, literals);
}

std::string from_listed(std::string_view prepared, std::string_view values) {
  std::vector<std::string> names;
  const std::string text = with_question_marks(without_terminator(prepared), names);
  const std::vector<sql::Token> all = sql::tokenize(values);
  sql::Tokens tokens = all;
  std::vector<Item> items = take_items(tokens, 0);
  if (items.size() == 1 && items[0].bracket != 0) items = std::vector(items[0].items);
  const auto is_a_row = [](const Item& item) { return item.bracket == '(' || item.bracket == '{'; };
  if (items.empty() || !is_a_row(items[0]) || !items[0].key.empty())
    return filled_with(text, literals_of(items, names));
  std::vector<std::string> statements;
  for (const Item& row : items) {
    if (is_a_row(row) && statements.size() * text.size() < max_statement_bytes)
      statements.push_back(filled_with(text, literals_of(row.items, names)));
  }
  return join(statements, "; ");
}

std::string with_quotes_restored(std::string_view text) {
  // Its query builder puts each name in backticks, so what else stands there is a value.
  static const Regex place(
      R"((?:[=<>]|\blike) \K(?![`(])(?<one>.*?)(?=, `| where [`(]| (?:and|or) [`(]|)"
      R"( (?:limit \d|order by|group by|for update|lock in|on duplicate)|\)+(?: |$)|$))"
      R"(|(?:\bin|\bvalues|\),) \(\K(?!select )(?<list>[^()`]*)(?=\)))");
  static const Regex needs_none(R"((?i)^(?:-?\d+(?:\.\d+)?|null|\?|'.*'|\w+\(.*)$)");
  if (!contains(text, "`")) return std::string(text);
  const auto literal = [](std::string_view value) {
    return needs_none.found_in(value) ? std::string(value) : sql::quote_string(value);
  };
  std::string result;
  std::size_t copied = 0;
  while (const auto match = place.search(text, copied)) {
    std::vector<std::string> literals;
    if ((*match)["list"].empty()) literals.push_back(literal((*match)["one"]));
    for (std::string_view rest = (*match)["list"]; !rest.empty();) {
      const std::size_t comma = std::min(rest.find(", "), rest.size());
      literals.push_back(literal(rest.substr(0, comma)));
      rest.remove_prefix(std::min(comma + 2, rest.size()));
    }
    result.append(text.substr(copied, match->begin - copied)).append(join(literals, ", "));
    copied = match->end;
  }
  return result.append(text.substr(copied));
}

}  // namespace unknot::parsers
