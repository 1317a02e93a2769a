#include "sql/parsing/grammar.hpp"

#include <fmt/core.h>

#include "sql/literals.hpp"

namespace unknot::sql {
namespace {

/// The words that are never names. Other reserved words may be: a paste often loses its backticks.
const Words& structural_words() {
  static const Words words(
      "and as asc between by case collate cross desc distinct div else elseif except exists false "
      "for force from having ignore in inner intersect interval into is join left like limit lock "
      "mod natural not null on or outer partition regexp right rlike select separator set "
      "straight_join then true union update use using values when where with xor");
  return words;
}

bool is_literal(const Token& token) {
  using enum TokenKind;
  return token.kind == string || token.kind == number || token.kind == binary ||
         token.kind == placeholder;
}

}  // namespace

Grammar::Grammar(std::string_view text, bool cut) : text_(text), cut_(cut) {
  constexpr std::size_t usual_tokens = 32;
  constexpr int max_literals = 70'000;  // A prepared statement can have 65,535.
  tokens_.reserve(usual_tokens);
  slots_.reserve(usual_tokens);
  int literals = 0;
  Tokenizer tokenizer(text);
  for (Token token; tokenizer.next(token);) {
    if (literals == max_literals) {
      cut_ = is_past_a_limit_ = true;
      break;
    }
    cut_ |= token.unclosed;
    if (token.kind == TokenKind::comment) {
      if (is_hint(token)) hints_.emplace_back(tokens_.size(), token.text);
      continue;
    }
    const auto start = static_cast<std::size_t>(token.text.data() - text.data());
    if (token.kind == TokenKind::number && ends_in_sign(text.substr(0, start))) {
      tokens_.back() = {TokenKind::number, text.substr(start - 1, token.text.size() + 1)};
      slots_.back() = literals++;
      continue;
    }
    tokens_.push_back(token);
    slots_.push_back(is_literal(token) ? literals++ : -1);
  }
  if (tokens_.empty()) return;
  const Token& last = tokens_.back();
  const bool at_the_cut = cut && last.text.end() == text.end();
  if (last.unclosed || (at_the_cut && !last.is(")") && last.kind != TokenKind::string))
    tokens_.pop_back();
}

void Grammar::Level::deepen() {
  if (++grammar_.depth_ <= max_nesting || grammar_.at_end()) return;
  grammar_.is_past_a_limit_ = true;
  grammar_.problem_ = fmt::format("it is nested more than {} levels deep", max_nesting);
  grammar_.at_ = grammar_.tokens_.size();
}

const Token& Grammar::peek(std::size_t ahead) const {
  static constexpr Token end;
  return at_ + ahead < tokens_.size() ? tokens_[at_ + ahead] : end;
}

const Token& Grammar::take() {
  const Token& token = peek();
  if (!at_end()) ++at_;
  return token;
}

bool Grammar::accept(std::string_view word) {
  if (!peek().is(word)) return false;
  ++at_;
  return true;
}

bool Grammar::accept(Keywords words) {
  std::size_t count = 0;
  for (const std::string_view word : words) {
    if (!peek(count++).is(word)) return false;
  }
  at_ += count;
  return true;
}

bool Grammar::accept_any(Keywords words) {
  if (!peek().is_any(words)) return false;
  ++at_;
  return true;
}

void Grammar::expect(std::string_view word) {
  if (!accept(word)) fail(raised(word));
}

void Grammar::fail(std::string_view wanted) {
  if (!problem_.empty()) return;
  if (at_end()) {
    cut_ = true;
    return;
  }
  // A word that is not SQL's may be a value that lost its quotes, and so is not repeated.
  const Token& token = peek();
  std::string found = is_literal(token) ? "a value" : "a name";
  if (token.kind == TokenKind::symbol || is_reserved(token.text)) found = raised(token.text);
  problem_ = fmt::format("expected {} but found {}, at character {}", wanted, found,
                         token.text.data() - text_.data() + 1);
  at_ = tokens_.size();
}

void Grammar::skip_to_end_of_statement() {
  while (!at_end() && !peek().is(";")) ++at_;
}

bool Grammar::name_ahead() const {
  const Token& token = peek();
  if (token.kind == TokenKind::quoted_name) return true;
  if (token.is_any({"order", "group"})) return !peek(1).is("by") && at_ + 1 < tokens_.size();
  return token.kind == TokenKind::word && !structural_words().has(token.text);
}

/// With ANSI_QUOTES a name is in double quotes.
std::string Grammar::name() {
  if (name_ahead() || peek().text.starts_with('"')) return take().unquoted();
  fail("a name");
  return "";
}

std::string Grammar::any_name() {
  return peek().kind == TokenKind::word ? take().unquoted() : name();
}

std::string Grammar::alias() {
  if (accept("as")) return peek().kind == TokenKind::string ? take().unquoted() : any_name();
  const bool starts_a_clause =
      peek().is_any({"returning", "procedure", "order", "group"}) ||
      (peek().is("window") && peek(2).is("as")) ||
      (peek().is("fetch") && peek(1).is_any({"first", "next"})) ||
      (peek().is("offset") && (is_literal(peek(1)) || peek(1).kind == TokenKind::variable));
  return name_ahead() && !starts_a_clause ? take().unquoted() : "";
}

std::vector<std::string> Grammar::names_in_parentheses() {
  std::vector<std::string> names;
  expect("(");
  while (!at_end() && !peek().is(")")) {
    std::string last = any_name();
    while (accept(".")) last = any_name();
    if (!last.empty()) names.push_back(std::move(last));
    if (!accept(",")) break;
  }
  expect(")");
  return names;
}

Statement Grammar::whole_statement() {
  Statement result = statement();
  if (accept(";") && !at_end()) {
    problem_ = "it holds a second statement";
  } else if (!at_end()) {
    fail("the end of the statement");
  }
  result.cut = cut_;
  result.past_a_limit = is_past_a_limit_;
  result.problem = problem_;
  return result;
}

std::optional<Expression> Grammar::whole_expression() {
  Expression result = expression();
  if (!at_end() || cut_ || !problem_.empty()) return std::nullopt;
  return result;
}

Statement parse_statement(std::string_view text, bool cut, const Dialect& dialect) {
  const std::optional<std::string> plain = in_plain_dialect(text, dialect);
  return Grammar(plain ? *plain : text, cut).whole_statement();
}

std::optional<Expression> parse_expression(std::string_view text) {
  return Grammar(text, false).whole_expression();
}

Body parse_body(std::string_view text) {
  return Grammar(text, false).body();
}

std::vector<std::string_view> split_statements(std::string_view script) {
  std::vector<std::string_view> statements;
  std::vector<Token> tokens = tokenize_with_comments(script);
  std::erase_if(tokens, [](const Token& token) {
    return token.kind == TokenKind::comment && !token.text.starts_with("/*!") &&
           !token.text.starts_with("/*M!");
  });
  for (Tokens rest = tokens; !rest.empty();) {
    const Tokens part(rest.begin(),
                      std::ranges::find_if(rest, [](const Token& token) { return token.is(";"); }));
    if (!part.empty()) statements.push_back(text_of(part));
    rest = after(rest, part.size() + 1);
  }
  return statements;
}

}  // namespace unknot::sql
