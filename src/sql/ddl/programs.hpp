#pragma once

// Views, triggers and routines. Only their headings are read; a query or a body is kept as text.

#include <optional>

#include "model/schema.hpp"
#include "sql/ddl/cursor.hpp"

namespace unknot::sql::ddl {

/// What stands between CREATE, ALTER or DROP and the kind of object.
struct Modifiers {
  bool or_replace = false;
  bool temporary = false;
  bool materialised = false;
};

Modifiers read_modifiers(TokenCursor& cursor);

/// How many tokens the first statement has, if it may have semicolons of its own. A bare IF counts
/// as such a statement only if the script `has_delimiter`.
std::optional<std::size_t> compound_length(Tokens tokens, bool has_delimiter);

struct PlacedTrigger {
  Trigger trigger{};
  std::string neighbour{};  ///< The trigger that FOLLOWS or PRECEDES names.
  bool precedes = false;
};

// Each starts after the name, and throws Unclear.
PlacedTrigger read_trigger(TokenCursor& cursor, const Name& name);
Routine read_routine(TokenCursor& cursor, const Name& name, bool is_function);
StoredView read_view(TokenCursor& cursor, const Name& name);

/// Whether the last token of `body` closes all that it opens.
bool is_whole_body(Tokens body);

}  // namespace unknot::sql::ddl
