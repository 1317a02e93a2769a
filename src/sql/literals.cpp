#include "sql/literals.hpp"

#include "model/bytes.hpp"
#include "model/text.hpp"
#include "sql/value.hpp"

namespace unknot::sql {
namespace {

/// The characters at which a literal, a comment or a quoted name can begin, or be recognised.
constexpr auto is_notable = [](auto c) {
  return ((c >= '/') & (c <= '9')) | (c == '\'') | (c == '"') | (c == '`') | (c == '?') |
         (c == '#') | (c == '-');
};

/// A digit may be part of a name or follow a point, and a quote may follow a prefix such as
/// `_binary`.
std::size_t start_of_token(std::string_view text, std::size_t from, std::size_t at) {
  if (!is_digit(text[at]) && text[at] != '\'') return at;
  const auto back_over = [&](std::size_t place, bool (*accept)(char)) {
    while (place > from && accept(text[place - 1])) --place;
    return place;
  };
  if (text[at] == '\'') {
    const std::size_t prefix = back_over(back_over(at, is_space), is_word_character);
    if (text[prefix] == '_') return prefix;
  }
  at = back_over(at, is_word_character);
  if (at == from || text[at - 1] != '.' || !is_digit(text[at])) return at;
  const bool qualifies = at > 1 && (is_word_character(text[at - 2]) || text[at - 2] == '`');
  return qualifies ? at : at - 1;
}

/// Only the notable tokens are read, which is several times faster than reading them all. Returns
/// whether the last is unclosed.
template <typename OnText, typename OnLiteral>
bool scan(std::string_view text, const OnText& on_text, const OnLiteral& on_literal,
          bool keep_hints = false) {
  Token token;
  std::size_t copied = 0;
  std::size_t read = 0;
  for (std::size_t at = 0; at < text.size();) {
    at = find_byte(text, at, is_notable);
    if (at == text.size()) break;
    std::size_t start = start_of_token(text, read, at);
    Tokenizer(text.substr(start)).next(token);
    read = at = start + token.text.size();
    if (token.is_name() || token.kind == TokenKind::symbol) continue;
    if (token.kind == TokenKind::number && ends_in_sign(text.substr(0, start))) {
      --start;
      token.text = text.substr(start, at - start);
    }
    on_text(text.substr(copied, start - copied));
    copied = at;
    if (token.kind == TokenKind::comment) {
      on_text(keep_hints && is_hint(token) ? token.text : " ");
    } else {
      on_literal(token);
    }
  }
  on_text(text.substr(copied));
  return token.unclosed;
}

bool has_odd_quote(std::string_view text) {
  const auto is_quote = [](auto c) { return c == '\''; };
  bool odd = false;
  for (auto at = find_byte(text, 0, is_quote); at < text.size();
       at = find_byte(text, at + 1, is_quote))
    odd = !odd;
  return odd;
}

/// Whether numbers that follow `before` belong to the grammar.
bool opens_grammar_numbers(Tokens before) {
  const auto back = [&](std::size_t count) {
    return count <= before.size() ? before[before.size() - count] : Token{};
  };
  if (back(1).is_any({"limit", "offset"})) return true;
  if (back(1).is("by")) return back(2).is_any({"order", "group"});
  if (!back(1).is("(")) return false;
  // Without AS, these are functions of values.
  if (back(2).is_any({"char", "nchar", "binary", "time"})) return back(3).is("as");
  return back(2).is_any({"decimal", "datetime", "float"}) || takes_a_precision(back(2).text);
}

}  // namespace

bool takes_a_precision(std::string_view function) {
  return has_name({"now", "current_timestamp", "sysdate", "utc_timestamp", "utc_time", "curtime",
                   "current_time", "localtime", "localtimestamp"},
                  function);
}

std::vector<const char*> grammar_numbers_in(std::string_view text) {
  const std::vector<Token> tokens = tokenize(text);
  std::vector<const char*> numbers;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (tokens[i].kind != TokenKind::number) continue;
    const bool goes_on = i >= 2 && tokens[i - 1].is(",") && !numbers.empty() &&
                         numbers.back() == tokens[i - 2].text.data();
    const bool is_an_operand = i + 1 < tokens.size() && tokens[i + 1].kind == TokenKind::symbol &&
                               !tokens[i + 1].is_any({",", ")", ";"});
    if (!is_an_operand && (goes_on || opens_grammar_numbers(Tokens(tokens).first(i))))
      numbers.push_back(tokens[i].text.data());
  }
  return numbers;
}

void Normalized::read(std::string_view statement) {
  text.clear();
  literals.clear();
  scan(
      statement, [this](std::string_view part) { text += part; },
      [this](const Token& literal) {
        text += '?';
        literals.push_back(literal);
      },
      true);
}

std::string text_in(const Token& literal) {
  return literal.unclosed ? literal.unquoted() : value_of({&literal, 1}).text;
}

bool ends_in_sign(std::string_view text) {
  if (!text.ends_with('-')) return false;
  text = trim(text.substr(0, text.size() - 1));
  return !text.empty() && has(std::string_view("=(,<>+-*/"), text.back());
}

bool ends_unclosed(std::string_view text) {
  if (!has_any<'"', '`', '\\', '/', '#'>(text) && !contains(text, "--")) return has_odd_quote(text);

  return scan(text, [](std::string_view) {}, [](const Token&) {});
}

std::string with_literals(std::string_view text,
                          const std::function<std::string(const Token&)>& replace) {
  std::string result;
  scan(
      text, [&](std::string_view part) { result += part; },
      [&](const Token& literal) { result += replace(literal); });
  return result;
}

}  // namespace unknot::sql
