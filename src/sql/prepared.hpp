#pragma once

// A log repeats a few hundred statements with other values. So each is parsed once, as a server
// prepares a statement, and its literals are then parameters.

#include <memory>
#include <unordered_map>

#include "sql/dialect.hpp"
#include "sql/literals.hpp"
#include "sql/signature.hpp"
#include "sql/spellings.hpp"
#include "sql/tree.hpp"

namespace unknot::sql {

/// What the statements that differ only in their values have in common. Its own values are those
/// of the first: `Prepared::bind` gives another's.
struct Template {
  std::uint64_t id = 0;
  std::uint64_t shape = 0;  ///< The same for any spelling, shard and length of its lists.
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
  [[nodiscard]] const std::shared_ptr<const Template>& shared() const { return shared_; }
  [[nodiscard]] const Statement& tree() const { return shared_->tree; }

  /// This statement's value in the place of one of the template's.
  [[nodiscard]] Value bind(const Value& value) const;
  [[nodiscard]] Row bind(Row row) const;

  /// The template's tree, bound or not, with this statement's values. They still know their places.
  [[nodiscard]] Statement with_own_values(Statement own) const;

  /// `bindings_of` and `signature_of` this statement.
  [[nodiscard]] Row bindings() const;
  void read_signature(Signature& signature) const;

  /// The `value_digest` of that; nothing if a value is not known.
  [[nodiscard]] std::optional<std::uint64_t> value_digest() const;

 private:
  friend class Templates;

  std::shared_ptr<const Template> shared_;
  std::vector<Token> literals_;
  std::shared_ptr<const std::string> respelled_;  ///< If the literals point into this instead.
};

/// Parses each template once, and forgets them all when they have grown too large.
class Templates {
 public:
  /// `room` multiplies the memory that it may take.
  explicit Templates(std::size_t room = 1) : room_(room) {}

  /// `cut` is as for `parse_statement`.
  Prepared prepare(std::string_view text, bool cut = false, const Dialect& dialect = {});

 private:
  std::shared_ptr<const Template> template_for(std::string_view text, bool cut);

  std::unordered_map<std::string, std::shared_ptr<const Template>> known_;
  std::size_t room_;
  std::size_t bytes_ = 0;
  Spellings recent_;
  Normalized normalized_;
};

/// Whether it starts with SELECT, UPDATE, INSERT or DELETE, and a space.
bool starts_with_a_usual_verb(std::string_view text);

/// The tree of a COMMIT, a SET or the like. For the statements that fill a log it is nothing, and
/// costs one token.
std::optional<Statement> command_in(std::string_view text, const Dialect& dialect = {});

}  // namespace unknot::sql
