#pragma once

// The types and collations of columns, under the names that the server gives them.

#include "sql/ddl/draft.hpp"

namespace unknot::sql::ddl {

struct TypedColumn {
  Column column{};
  Collation collation{};  ///< As far as it names one.
  bool serial = false;
};

/// Throws Unclear.
TypedColumn read_type(TokenCursor& cursor);

/// Takes a CHARACTER SET or a COLLATE, if one is next.
bool read_collation(TokenCursor& cursor, Collation& collation);

/// The column in a table whose default is `inherited`.
Column settled(TypedColumn typed, const Collation& inherited, const DdlSession& session);

/// CONVERT TO CHARACTER SET, which widens a TEXT so that it holds as many characters as before.
void convert(Column& column, const Collation& collation, const DdlSession& session);

/// How many characters of a TEXT or a BLOB fit in an index.
int longest_prefix(const Column& column);

/// Starts after DEFAULT.
void read_default(TokenCursor& cursor, Column& column);

}  // namespace unknot::sql::ddl
