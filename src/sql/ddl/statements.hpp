#pragma once

#include "sql/ddl/store.hpp"

namespace unknot::sql::ddl {

/// Applies the statements of one script.
class Interpreter {
 public:
  Interpreter(Store& store, Session& session) : store_(store), session_(session) {}

  /// False if the statement is not about a table, an index, a view or a program. Throws Unclear.
  bool run(Tokens statement);

 private:
  bool create(Cursor& cursor);
  void create_table(Cursor& cursor, const Modifiers& modifiers);
  void create_index(Cursor& cursor, Key key, const Modifiers& modifiers);
  void create_view(Cursor& cursor, const Modifiers& modifiers);
  void create_program(Cursor& cursor);
  void database_options(Cursor& cursor);
  bool alter(Cursor& cursor);
  bool drop(Cursor& cursor);
  void drop_table(const Name& dropped, bool if_present);
  void rename(Cursor& cursor);

  /// Null for a temporary table, and for a missing one that `may_be_missing`.
  Draft* table(const Name& table_name, bool may_be_missing);
  Name name(Cursor& cursor) const { return cursor.name_in(session_.database); }
  std::string body(const Cursor& cursor);

  Store& store_;
  Session& session_;
  std::set<std::string> temporary_;  ///< Such a table hides a real one, and is not kept.
};

}  // namespace unknot::sql::ddl
