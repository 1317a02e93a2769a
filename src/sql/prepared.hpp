#pragma once

// A log repeats a few hundred statements with other values. So each is parsed once, as a server
// prepares a statement, and its literals are then parameters.

#include <memory>

#include "sql/signature.hpp"
#include "sql/tree.hpp"

namespace unknot::sql {

/// What the statements that differ only in their values have in common. Its own values are those
/// of the first: `Prepared::bind` gives another's.
struct Template {
  std::uint64_t id = 0;
  std::string text{};
  Statement tree{};
  std::vector<std::string> tables{};
  Row bindings{};
  Signature signature{};
  bool of_a_trigger = false;
};

/// It points into the text that it was made from.
class Prepared {
 public:
  /// `cut` is as for `parse_statement`.
  explicit Prepared(std::string_view text, bool cut = false);

  [[nodiscard]] const std::shared_ptr<const Template>& shared() const { return shared_; }
  [[nodiscard]] const Statement& tree() const { return shared_->tree; }

  /// This statement's value in the place of one of the template's.
  [[nodiscard]] Value bind(const Value& value) const;
  [[nodiscard]] Row bind(Row row) const;

  /// `bindings_of` and `signature_of` this statement.
  [[nodiscard]] Row bindings() const;
  void read_signature(Signature& signature) const;

  /// The `value_digest` of that; nothing if a value is not known.
  [[nodiscard]] std::optional<std::uint64_t> value_digest() const;

 private:
  std::shared_ptr<const Template> shared_;
  std::vector<Token> literals_;
};

/// Whether it starts with SELECT, UPDATE, INSERT or DELETE, and a space.
bool starts_with_a_usual_verb(std::string_view text);

/// The tree of a COMMIT, a SET or the like. For the statements that fill a log it is nothing, and
/// costs one token.
std::optional<Statement> command_in(std::string_view text);

}  // namespace unknot::sql
