#include "sql/ddl/cursor.hpp"

namespace unknot::sql::ddl {

Token TokenCursor::take() {
  const Token token = peek();
  skip(1);
  return token;
}

bool TokenCursor::accept_any(Keywords keywords) {
  if (!peek().is_any(keywords)) return false;
  skip(1);
  return true;
}

bool TokenCursor::accept_all(Keywords keywords) {
  std::size_t ahead = 0;
  for (const std::string_view keyword : keywords) {
    if (!peek(ahead++).is(keyword)) return false;
  }
  skip(ahead);
  return true;
}

Tokens TokenCursor::parenthesis() {
  if (!peek().is("(")) return {};
  const Tokens inside = enclosed(rest_);
  skip(inside.size() + 2);
  return inside;
}

std::string TokenCursor::setting() {
  accept("=");
  return lowered(take().unquoted());
}

void TokenCursor::expect(std::string_view keyword) {
  if (!accept(keyword)) throw Unclear();
}

std::string TokenCursor::name() {
  if (!is_identifier(peek()) || peek().unquoted().empty()) throw Unclear();
  return take().unquoted();
}

Name TokenCursor::name_in(const std::string& database) {
  std::string first = name();
  if (accept(".")) return {std::move(first), name()};
  return {database, std::move(first)};
}

std::vector<std::string> names_among(Tokens tokens) {
  std::vector<std::string> names;
  for (const Token& token : tokens) {
    if (token.is_name()) names.push_back(token.unquoted());
  }
  return names;
}

}  // namespace unknot::sql::ddl
