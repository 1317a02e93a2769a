#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/text.hpp"

namespace unknot::sql {

enum class TokenKind {
  word,
  quoted_name,
  string,
  number,
  binary,  ///< 0x1f, x'1f', _binary'...'
  placeholder,
  variable,
  symbol,
  comment,
};

constexpr bool is_word_character(char c) {
  return is_letter(c) || is_digit(c) || c == '_' || c == '$' || static_cast<unsigned char>(c) > 127;
}

struct Token {
  TokenKind kind = TokenKind::symbol;
  std::string_view text{};  ///< As written, quotes included.
  bool unclosed = false;    ///< The input ended inside it.

  /// Whether this is the given keyword or symbol, in any case.
  [[nodiscard]] bool is(std::string_view keyword) const {
    return (kind == TokenKind::word || kind == TokenKind::symbol) &&
           equal_ignoring_case(text, keyword);
  }
  [[nodiscard]] bool is_any(std::initializer_list<std::string_view> keywords) const {
    for (const std::string_view keyword : keywords) {
      if (keyword.size() == text.size() && is(keyword)) return true;
    }
    return false;
  }
  [[nodiscard]] bool is_name() const {
    return kind == TokenKind::word || kind == TokenKind::quoted_name;
  }
  /// The name or the string's contents, without quotes and escapes.
  [[nodiscard]] std::string unquoted() const;
};

using Tokens = std::span<const Token>;

/// Gives the tokens of a text one by one, comments included.
class Tokenizer {
 public:
  explicit Tokenizer(std::string_view text) : rest_(text) {}

  /// False at the end.
  bool next(Token& token);

 private:
  std::string_view rest_;
  bool after_name_ = false;
};

/// Never fails: logged statements are cut short and pasted ones are mangled.
std::vector<Token> tokenize_with_comments(std::string_view text);
std::vector<Token> tokenize(std::string_view text);

/// The text from the first token to the last.
std::string_view text_of(Tokens tokens);

/// The position of the first of `keywords` outside parentheses, or the size of `tokens`.
std::size_t find_top_level(Tokens tokens, std::initializer_list<std::string_view> keywords);
std::vector<Tokens> split_top_level(Tokens tokens, std::string_view separator);
/// What the parenthesis that starts `tokens` encloses; the rest, if it is never closed.
Tokens enclosed(Tokens tokens);
/// `tokens` without its first `count`, or empty if it is shorter.
Tokens after(Tokens tokens, std::size_t count);

std::string quote_name(std::string_view name);
std::string quote_string(std::string_view text);
/// In backticks only where needed, for SQL that people will read.
std::string readable_name(std::string_view name);

}  // namespace unknot::sql
