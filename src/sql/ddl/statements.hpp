#pragma once

#include "sql/ddl/store.hpp"

namespace unknot::sql::ddl {

/// Applies the statements of one script.
class Interpreter {
 public:
  Interpreter(Store& store, DdlSession& session) : store_(store), session_(session) {}

  /// False if the statement is not about a table, an index, a view or a program. Throws Unclear.
  bool run(Tokens statement);

 private:
  bool create(TokenCursor& cursor);
  void create_table(TokenCursor& cursor, const Modifiers& modifiers);
  void create_index(TokenCursor& cursor, DraftKey key, const Modifiers& modifiers);
  void create_view(TokenCursor& cursor, const Modifiers& modifiers);
  void create_program(TokenCursor& cursor);
  void database_options(TokenCursor& cursor);
  bool alter(TokenCursor& cursor);
  bool drop(TokenCursor& cursor);
  void drop_table(const Name& dropped, bool if_present);
  void rename(TokenCursor& cursor);

  /// Null for a temporary table, and for a missing one that `may_be_missing`.
  TableDraft* table(const Name& table_name, bool may_be_missing);
  Name name(TokenCursor& cursor) const { return cursor.name_in(session_.database); }
  std::string body(const TokenCursor& cursor);

  Store& store_;
  DdlSession& session_;
  std::set<std::string> temporary_;  ///< Such a table hides a real one, and is not kept.
};

}  // namespace unknot::sql::ddl
