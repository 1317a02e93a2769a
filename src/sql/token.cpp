#include "sql/token.hpp"

#include "model/bytes.hpp"
#include "model/text.hpp"
#include "sql/words.hpp"

namespace unknot::sql {
namespace {

inline std::size_t skip_while(std::string_view text, std::size_t at, bool (*accept)(char)) {
  while (at < text.size() && accept(text[at])) ++at;
  return at;
}

Token quoted_token(TokenKind kind, std::string_view text, std::size_t opening) {
  const char quote = text[opening];
  for (std::size_t at = opening + 1; at < text.size(); ++at) {
    at = find_byte(text, at,
                   [&](auto c) { return (c == static_cast<std::uint8_t>(quote)) | (c == '\\'); });
    if (at == text.size()) break;
    const bool doubled = text[at] == quote && at + 1 < text.size() && text[at + 1] == quote;
    if (doubled || (text[at] == '\\' && quote != '`')) {
      ++at;
    } else if (text[at] == quote) {
      return {kind, text.substr(0, at + 1)};
    }
  }
  return {kind, text, true};
}

Token number_token(std::string_view text) {
  std::size_t end = skip_while(text, 0, is_digit);
  if (text.substr(end).starts_with('.')) end = skip_while(text, end + 1, is_digit);
  if (end + 1 < text.size() && to_lower(text[end]) == 'e') {
    const std::size_t digits = end + (text[end + 1] == '-' || text[end + 1] == '+' ? 2 : 1);
    if (digits < text.size() && is_digit(text[digits])) end = skip_while(text, digits, is_digit);
  }
  return {TokenKind::number, text.substr(0, end)};
}

Token word_token(std::string_view text) {
  const std::size_t end = skip_while(text, 0, is_word_character);
  const std::string_view word = text.substr(0, end);
  if (word.size() > 2 && word.starts_with("0x") && skip_while(word, 2, is_hex) == end) {
    return {TokenKind::binary, word};
  }
  if (is_digit(word.front())) {
    const Token number = number_token(text);
    if (number.text.size() >= end) return number;  // Otherwise a name, like 2fa_codes.
  }
  const std::size_t quote = word.starts_with('_') ? skip_while(text, end, is_space) : end;
  if (text.substr(quote).starts_with('\'')) {
    const std::string prefix = lowered(word);
    if (prefix == "x" || prefix == "b" || prefix == "_binary")
      return quoted_token(TokenKind::binary, text, quote);
    if (prefix == "n" || prefix.starts_with("_utf8") || prefix == "_latin1") {
      return quoted_token(TokenKind::string, text, quote);
    }
  }
  return {TokenKind::word, word};
}

Token first_token(std::string_view text, bool after_name) {
  const char c = text.front();
  if (c == '\'' || c == '"') return quoted_token(TokenKind::string, text, 0);
  if (c == '`') return quoted_token(TokenKind::quoted_name, text, 0);
  if (c == '?') return {TokenKind::placeholder, text.substr(0, 1)};
  if (c == '@') {
    const std::size_t name = text.starts_with("@@") ? 2 : 1;
    return {TokenKind::variable, text.substr(0, skip_while(text, name, is_word_character))};
  }
  if (text.starts_with("/*")) {
    const std::size_t end = text.find("*/", 2);
    if (end == std::string_view::npos) return {TokenKind::comment, text, true};
    return {TokenKind::comment, text.substr(0, end + 2)};
  }
  if (c == '#' || (text.starts_with("--") && (text.size() == 2 || is_space(text[2])))) {
    return {TokenKind::comment, text.substr(0, text.find('\n'))};
  }
  if (is_word_character(c)) return word_token(text);
  if (c == '.' && !after_name && text.size() > 1 && is_digit(text[1])) return number_token(text);
  if (text.size() == 1 || !has(std::string_view("<>=|&"), text[1]))
    return {TokenKind::symbol, text.substr(0, 1)};
  for (const std::string_view symbol :
       {"<=>", "->>", "<=", ">=", "<>", "!=", ":=", "||", "&&", "<<", ">>", "->"}) {
    if (text.starts_with(symbol)) return {TokenKind::symbol, text.substr(0, symbol.size())};
  }
  return {TokenKind::symbol, text.substr(0, 1)};
}

std::string unescaped(char c) {
  switch (c) {
    case '0': return {'\0'};
    case 'b': return "\b";
    case 'n': return "\n";
    case 'r': return "\r";
    case 't': return "\t";
    case 'Z': return "\x1a";
    case '%':
    case '_': return {'\\', c};  // LIKE needs these as they are.
    default: return {c};
  }
}

int depth_change(const Token& token) {
  return token.kind == TokenKind::symbol ? int{token.text[0] == '('} - int{token.text[0] == ')'}
                                         : 0;
}

}  // namespace

std::string Token::unquoted() const {
  if (kind == TokenKind::word || kind == TokenKind::symbol) return std::string(text);
  const auto opening = static_cast<std::size_t>(
      std::ranges::find_if(text, [](char c) { return c == '\'' || c == '"' || c == '`'; }) -
      text.begin());
  if (opening == text.size()) return std::string(text);
  const char quote = text[opening];
  const std::string_view body =
      text.substr(opening + 1, text.size() - opening - (unclosed ? 1 : 2));
  if (!has_any<'\'', '"', '`', '\\'>(body)) return std::string(body);
  std::string result;
  for (std::size_t at = 0; at < body.size(); ++at) {
    if (body[at] == '\\' && quote != '`') {
      if (++at < body.size()) result += unescaped(body[at]);
    } else {
      result += body[at];
      if (body[at] == quote) ++at;
    }
  }
  return result;
}

bool Tokenizer::next(Token& token) {
  const std::size_t start = skip_while(rest_, 0, is_space);
  if (start == rest_.size()) return false;
  const auto [kind, text, unclosed] = first_token(rest_.substr(start), after_name_ && start == 0);
  token.kind = kind;  // One by one: copying the whole, just after it was written, stalls.
  token.text = text;
  token.unclosed = unclosed;
  after_name_ = token.is_name();
  rest_.remove_prefix(start + text.size());
  return true;
}

std::vector<Token> tokenize_with_comments(std::string_view text) {
  constexpr std::size_t usual = 32;
  std::vector<Token> tokens;
  tokens.reserve(usual);
  Tokenizer tokenizer(text);
  for (Token token; tokenizer.next(token);) tokens.push_back(token);
  return tokens;
}

std::vector<Token> tokenize(std::string_view text) {
  std::vector<Token> tokens = tokenize_with_comments(text);
  std::erase_if(tokens, [](const Token& token) { return token.kind == TokenKind::comment; });
  return tokens;
}

std::string_view text_of(Tokens tokens) {
  if (tokens.empty()) return {};
  return {tokens.front().text.begin(), tokens.back().text.end()};
}

std::size_t find_top_level(Tokens tokens, std::initializer_list<std::string_view> keywords) {
  int depth = 0;
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    const bool qualified = at > 0 && tokens[at - 1].is(".");  // Such as t.order: not a keyword.
    if (depth == 0 && !qualified && tokens[at].is_any(keywords)) return at;
    depth += depth_change(tokens[at]);
  }
  return tokens.size();
}

std::vector<Tokens> split_top_level(Tokens tokens, std::string_view separator) {
  std::vector<Tokens> parts;
  while (!tokens.empty()) {
    const std::size_t end = find_top_level(tokens, {separator});
    if (end > 0) parts.push_back(tokens.first(end));
    tokens = after(tokens, end + 1);
  }
  return parts;
}

Tokens enclosed(Tokens tokens) {
  if (tokens.empty() || !tokens.front().is("(")) return {};
  const Tokens inside = tokens.subspan(1);
  return inside.first(find_top_level(inside, {")"}));
}

Tokens after(Tokens tokens, std::size_t count) {
  return tokens.subspan(std::min(count, tokens.size()));
}

std::string quote_name(std::string_view name) {
  return '`' + replace_all(name, "`", "``") + '`';
}

std::string quote_string(std::string_view text) {
  if (!has_any<'\'', '\\', '\0', '\n', '\r'>(text)) return concat({"'", text, "'"});
  std::string quoted;
  quoted += '\'';
  for (const char c : text) {
    switch (c) {
      case '\'': quoted += "''"; break;
      case '\\': quoted += "\\\\"; break;
      case '\0': quoted += "\\0"; break;
      case '\n': quoted += "\\n"; break;
      case '\r': quoted += "\\r"; break;
      default: quoted += c;
    }
  }
  quoted += '\'';
  return quoted;
}

std::string readable_name(std::string_view name) {
  const bool plain = !name.empty() && !is_digit(name[0]) &&
                     std::ranges::all_of(name, is_word_character) && !is_reserved(name);
  return plain ? std::string(name) : quote_name(name);
}

}  // namespace unknot::sql
