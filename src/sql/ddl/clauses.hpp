#pragma once

#include "sql/ddl/changes.hpp"

namespace unknot::sql::ddl {

/// Reads the clauses of one statement about a table into `Changes`. Options, on which no other
/// clause depends, go straight to the table. A clause that is unclear becomes one of the session's
/// problems, and the others still count.
class Clauses {
 public:
  Clauses(TableDraft& table, DdlSession& session) : table_(table), session_(session) {}

  /// What the parenthesis of CREATE TABLE encloses.
  void read_definitions(Tokens tokens);
  /// What follows that parenthesis. It may end in anything that the client printed.
  void read_options(Tokens tokens);
  /// What follows the name in ALTER TABLE.
  void read_alterations(Tokens tokens);

  /// For CREATE INDEX, with the cursor at the index's columns.
  void add_index(DraftKey key, TokenCursor& cursor, bool if_absent);
  void drop_index(const std::string& name, bool if_present);

  Changes changes;

 private:
  // definitions.cpp
  void definition(TokenCursor& cursor);
  bool constraint(TokenCursor& cursor);
  void foreign_key(TokenCursor& cursor, const std::string& constraint_name);
  void reference(TokenCursor& cursor, DraftReference made, const std::string& index_name);
  void new_column(TokenCursor& cursor, bool if_absent);
  /// With IF [NOT] EXISTS, a key on the column is added only `if_absent`.
  ColumnChange column(TokenCursor& cursor, bool if_absent);
  bool column_constraint(TokenCursor& cursor, const std::string& column_name);
  bool option(TokenCursor& cursor);

  // alterations.cpp
  void alteration(TokenCursor& cursor);
  void add(TokenCursor& cursor);
  void drop(TokenCursor& cursor);
  void drop_constraint(const std::string& name, bool if_present);
  void redefine(TokenCursor& cursor, bool renames);
  void rename(TokenCursor& cursor);
  void adjust(TokenCursor& cursor);
  void partitions(Tokens tokens);

  /// Calls `read` on each of the clauses between commas.
  void each(Tokens tokens, void (Clauses::*read)(TokenCursor&));

  TableDraft& table_;
  DdlSession& session_;
  Collation stated_collation_;
};

/// Takes the words that start an index, up to its name. Nothing, if they are others.
std::optional<DraftKey> read_key_kind(TokenCursor& cursor);

}  // namespace unknot::sql::ddl
