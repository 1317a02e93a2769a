#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "sql/token.hpp"

namespace unknot::sql::ddl {

/// Why a statement, or one clause of it, cannot be followed.
struct Unclear : std::runtime_error {
  explicit Unclear(const std::string& reason = "this is not understood")
      : std::runtime_error(reason) {}
};

struct Name {
  std::string schema{};  ///< Empty if nothing says.
  std::string name{};
};

/// With ANSI_QUOTES a name is in double quotes.
inline bool is_identifier(const Token& token) {
  return token.is_name() || token.text.starts_with('"');
}

/// Takes tokens from the front of a statement.
class TokenCursor {
 public:
  using Keywords = std::initializer_list<std::string_view>;

  explicit TokenCursor(Tokens tokens) : rest_(tokens) {}

  [[nodiscard]] Tokens rest() const { return rest_; }
  [[nodiscard]] bool done() const { return rest_.empty(); }
  [[nodiscard]] Token peek(std::size_t ahead = 0) const {
    return ahead < rest_.size() ? rest_[ahead] : Token{};
  }

  void skip(std::size_t count) { rest_ = after(rest_, count); }
  Token take();
  bool accept(std::string_view keyword) { return accept_any({keyword}); }
  bool accept_any(Keywords keywords);
  /// All of them in a row, or none.
  bool accept_all(Keywords keywords);
  bool if_exists() { return accept_all({"if", "exists"}); }
  bool if_not_exists() { return accept_all({"if", "not", "exists"}); }
  /// What the next parenthesis encloses; nothing if something else is next.
  Tokens parenthesis();
  /// An option's value, with or without `=`, in lower case.
  std::string setting();

  // These throw Unclear.
  void expect(std::string_view keyword);
  std::string name();
  /// `name`, which is in `database`, or `schema.name`.
  Name name_in(const std::string& database);

 private:
  Tokens rest_;
};

std::vector<std::string> names_among(Tokens tokens);

}  // namespace unknot::sql::ddl
