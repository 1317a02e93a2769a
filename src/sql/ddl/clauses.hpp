#pragma once

#include "sql/ddl/changes.hpp"

namespace unknot::sql::ddl {

/// Reads the clauses of one statement about a table into `Changes`. Options, on which no other
/// clause depends, go straight to the table. A clause that is unclear becomes one of the session's
/// problems, and the others still count.
class Clauses {
 public:
  Clauses(Draft& table, Session& session) : table_(table), session_(session) {}

  /// What the parenthesis of CREATE TABLE encloses.
  void read_definitions(Tokens tokens);
  /// What follows that parenthesis. It may end in anything that the client printed.
  void read_options(Tokens tokens);
  /// What follows the name in ALTER TABLE.
  void read_alterations(Tokens tokens);

  /// For CREATE INDEX, with the cursor at the index's columns.
  void add_index(Key key, Cursor& cursor, bool if_absent);
  void drop_index(const std::string& name, bool if_present);

  Changes changes;

 private:
  // definitions.cpp
  void definition(Cursor& cursor);
  bool constraint(Cursor& cursor);
  void foreign_key(Cursor& cursor, const std::string& constraint_name);
  void reference(Cursor& cursor, Reference made, const std::string& index_name);
  void new_column(Cursor& cursor, bool if_absent);
  /// With IF [NOT] EXISTS, a key on the column is added only `if_absent`.
  ColumnChange column(Cursor& cursor, bool if_absent);
  bool column_constraint(Cursor& cursor, const std::string& column_name);
  bool option(Cursor& cursor);

  // alterations.cpp
  void alteration(Cursor& cursor);
  void add(Cursor& cursor);
  void drop(Cursor& cursor);
  void drop_constraint(const std::string& name, bool if_present);
  void redefine(Cursor& cursor, bool renames);
  void rename(Cursor& cursor);
  void adjust(Cursor& cursor);
  void partitions(Tokens tokens);

  /// Calls `read` on each of the clauses between commas.
  void each(Tokens tokens, void (Clauses::*read)(Cursor&));

  Draft& table_;
  Session& session_;
  Collation stated_collation_;
};

/// Takes the words that start an index, up to its name. Nothing, if they are others.
std::optional<Key> read_key_kind(Cursor& cursor);

}  // namespace unknot::sql::ddl
