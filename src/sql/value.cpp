#include "sql/value.hpp"

#include "model/text.hpp"

namespace unknot::sql {
namespace {

using namespace std::string_view_literals;

std::string binary_text(const Token& token) {
  if (token.text.starts_with("0x")) return lowered(token.text);
  return "0x" +
         (token.text.starts_with('_') ? to_hex(token.unquoted()) : lowered(token.unquoted()));
}

Value bit_value(const Token& token) {
  std::uint64_t number = 0;
  for (const char bit : token.unquoted()) number = (number * 2) + (bit == '1' ? 1 : 0);
  return {Value::Kind::number, std::to_string(number)};
}

std::optional<Value> single_value(const Token& token) {
  switch (token.kind) {
    case TokenKind::number: return Value{Value::Kind::number, std::string(token.text)};
    case TokenKind::string: return Value{Value::Kind::string, token.unquoted()};
    case TokenKind::binary:
      return to_lower(token.text[0]) == 'b' ? bit_value(token)
                                            : Value{Value::Kind::binary, binary_text(token)};
    case TokenKind::placeholder: return Value{};
    default: break;
  }
  if (token.is("null")) return Value{Value::Kind::null, "NULL"};
  if (token.is("true")) return Value{Value::Kind::number, "1"};
  if (token.is("false")) return Value{Value::Kind::number, "0"};
  return std::nullopt;
}

bool is_decimal(std::string_view text) {
  return contains(text, ".") && std::ranges::count(text, '.') == 1 &&
         text.find_first_not_of("-.0123456789") == std::string_view::npos;
}

}  // namespace

std::optional<Value> take_value(Tokens& tokens) {
  if (tokens.empty()) return std::nullopt;
  if (tokens.size() > 1 && tokens[0].is("-") && tokens[1].kind == TokenKind::number) {
    Value negative{Value::Kind::number, "-" + std::string(tokens[1].text)};
    tokens = tokens.subspan(2);
    return negative;
  }
  auto value = single_value(tokens.front());
  if (value) tokens = tokens.subspan(1);
  return value;
}

Value value_of(Tokens tokens) {
  if (!tokens.empty() && tokens.back().unclosed) return {};
  if (tokens.size() == 1 && tokens[0].kind == TokenKind::string)
    return {Value::Kind::string, tokens[0].unquoted()};
  if (tokens.size() == 1 && tokens[0].kind == TokenKind::number)
    return {Value::Kind::number, std::string(tokens[0].text)};
  auto value = take_value(tokens);
  return value && tokens.empty() ? std::move(*value) : Value{};
}

std::string to_sql(const Value& value) {
  if (value.kind == Value::Kind::string) return quote_string(value.text);
  if (value.text == "0x") return "''";
  return value.known() ? value.text : "?";
}

std::string_view canonical(const Value& value) {
  std::string_view text = value.text;
  if (is_decimal(text)) {
    text = text.substr(0, text.find_last_not_of('0') + 1);
    if (text.ends_with('.')) text.remove_suffix(1);
  }
  return text;
}

const Value* value_in(const Row& row, std::string_view column) {
  const auto found = std::ranges::find_if(
      row, [&](const Binding& cell) { return equal_ignoring_case(cell.column, column); });
  return found == row.end() ? nullptr : &found->value;
}

std::string to_sql(const Row& row) {
  std::string text;
  for (const Binding& first : row) {
    if (value_in(row, first.column) != &first.value) continue;
    std::string others;
    for (const Binding& cell : row) {
      if (&cell > &first && cell.column == first.column) others += ", " + to_sql(cell.value);
    }
    if (!text.empty()) text += " AND ";
    text = others.empty() ? concat({text, readable_name(first.column),
                                    first.value.kind == Value::Kind::null ? " IS "sv : " = "sv,
                                    to_sql(first.value)})
                          : concat({text, readable_name(first.column), " IN (", to_sql(first.value),
                                    others, ")"});
  }
  return text;
}

Value negative_of(Value value) {
  if (value.kind != Value::Kind::number) return {};
  value.text = value.text.starts_with('-') ? value.text.substr(1) : "-" + value.text;
  value.negated = !value.negated;
  return value;
}

}  // namespace unknot::sql
