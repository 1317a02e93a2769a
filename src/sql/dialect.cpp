#include "sql/dialect.hpp"

#include "model/bytes.hpp"
#include "sql/token.hpp"

namespace unknot::sql {
namespace {

bool is_double_quoted(const Token& token) {
  return token.kind == TokenKind::string && token.text.starts_with('"');
}

/// In `TRIM("x" FROM "y")` it is a string, but that is inside parentheses with no SELECT.
bool quotes_a_name(Tokens tokens) {
  for (std::size_t at = 1; at < tokens.size(); ++at) {
    if (!is_double_quoted(tokens[at])) continue;
    const bool after_from = tokens[at - 1].is("from") && find_top_level(tokens, {"from"}) == at - 1;
    if (after_from || tokens[at - 1].is_any({"update", "into", "join", "."}) ||
        (at + 1 < tokens.size() && tokens[at + 1].is(".")))
      return true;
  }
  return false;
}

/// What the server runs of `/*!80023 INVISIBLE */`; nothing of any other comment.
std::optional<std::string_view> code_in(const Token& comment, const ServerVersion& server) {
  std::string_view text = comment.text;
  const bool for_mariadb = text.starts_with("/*M!");
  if (for_mariadb ? !server.mariadb : !text.starts_with("/*!")) return std::nullopt;
  text.remove_prefix(for_mariadb ? 4 : 3);
  if (!comment.unclosed) text.remove_suffix(2);
  const std::string_view digits(text.begin(), std::ranges::find_if_not(text, is_digit));
  if (digits.size() < 5) return text;
  const std::string_view number = digits.substr(0, 6);
  const int release = to_number<int>(number).value_or(0);
  // MariaDB has not got what MySQL added from 5.7 on.
  const bool is_mysqls = server.mariadb && !for_mariadb && release >= 50700 && release < 100000;
  if (release > server.number || is_mysqls) return std::nullopt;
  return text.substr(number.size());
}

/// In a name a backslash is no escape.
std::string in_backticks(const Token& name) {
  const std::string_view inside = name.text.substr(1, name.text.size() - (name.unclosed ? 1 : 2));
  std::string quoted = quote_name(replace_all(inside, "\"\"", "\""));
  if (name.unclosed) quoted.pop_back();
  return quoted;
}

std::optional<std::string> with_replaced(std::string_view text, const auto& replacement_for) {
  std::optional<std::string> result;
  const char* copied = text.begin();
  Tokenizer tokenizer(text);
  for (Token token; tokenizer.next(token);) {
    const std::optional<std::string> replacement = replacement_for(token);
    if (!replacement) continue;
    (result ? *result : result.emplace()).append(copied, token.text.begin()).append(*replacement);
    copied = token.text.end();
  }
  if (result) result->append(copied, text.end());
  return result;
}

}  // namespace

std::optional<std::string> in_plain_dialect(std::string_view text, const Dialect& dialect) {
  if (!has_any<'"', '!'>(text)) return std::nullopt;
  std::optional<std::string> opened;
  if (contains(text, "/*")) {
    opened = with_replaced(text, [&](const Token& token) {
      const auto code = code_in(token, dialect.version);
      return code ? std::optional(concat({" ", *code, " "})) : std::nullopt;
    });
  }
  if (opened) text = *opened;
  if (!contains(text, "\"") || (!dialect.ansi_quotes && !quotes_a_name(tokenize(text))))
    return opened;
  std::optional<std::string> requoted = with_replaced(text, [](const Token& token) {
    return is_double_quoted(token) ? std::optional(in_backticks(token)) : std::nullopt;
  });
  return requoted ? requoted : opened;
}

}  // namespace unknot::sql
