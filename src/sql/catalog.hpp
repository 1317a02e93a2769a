#pragma once

// A schema, made ready for the statements that are bound to it.

#include <memory>

#include "sql/tree.hpp"

namespace unknot::sql {

/// A trigger, a function or a procedure. Its statements are bound when it is first asked for.
struct Program {
  const Trigger* trigger = nullptr;  ///< One of these two is set.
  const Routine* routine = nullptr;
  BodyStep body{};
  std::string problem{};  ///< Why the body is not all there, or could not all be bound.

  [[nodiscard]] const std::string& name() const {
    return trigger != nullptr ? trigger->name : routine->name;
  }
  /// "trigger", "function" or "procedure"
  [[nodiscard]] std::string_view kind() const;
};

/// By a statement of its own, or of a routine that it calls.
bool may_write_to(const Program& program, std::string_view table);

struct ParsedView {
  const StoredView* definition = nullptr;
  Statement select{};
};

/// A foreign key, from the side of its parent.
struct Reference {
  const Table* child = nullptr;
  const ForeignKey* key = nullptr;
};

/// Copies are cheap and share all that they point to, so keep them to one thread. Names are looked
/// up without regard to case, and in `database` first.
class Catalog {
 public:
  Catalog() : Catalog(Schema()) {}
  explicit Catalog(Schema schema);

  /// Each replaces the one of its name and database, if there is one.
  [[nodiscard]] Catalog with_tables(std::vector<Table> tables) const;

  [[nodiscard]] const Schema& schema() const;
  [[nodiscard]] bool empty() const { return schema().tables.empty(); }

  /// A shard or a tenant's table that the schema lacks is a copy of the others of its family, and
  /// a table of its own. Null if nothing defines it, or if those that could do not agree.
  [[nodiscard]] const Table* table(std::string_view name, std::string_view database = {}) const;

  [[nodiscard]] const ParsedView* view(std::string_view name, std::string_view database) const;
  [[nodiscard]] const Program* function(std::string_view name, std::string_view database) const;
  [[nodiscard]] const Program* procedure(std::string_view name, std::string_view database) const;

  /// For one of this catalog's tables. Triggers are in the order in which they fire.
  [[nodiscard]] std::vector<const Program*> triggers_of(const Table& table) const;
  [[nodiscard]] std::vector<Reference> references_to(const Table& parent) const;

  /// In lower case, and the same for all copies of one table: "orders_#". Tables that are alike
  /// only in name keep their own, with their database if that tells them apart.
  [[nodiscard]] std::string family(std::string_view name, std::string_view database) const;

  /// Whether several databases have a table of that name.
  [[nodiscard]] bool has_namesakes(std::string_view name) const;

 private:
  struct State;

  [[nodiscard]] const Table* copy_of(const Table& model, std::string_view name,
                                     std::string_view database) const;
  [[nodiscard]] const Program* program_for(const Trigger* trigger, const Routine* routine) const;

  std::shared_ptr<State> state_;
};

}  // namespace unknot::sql
