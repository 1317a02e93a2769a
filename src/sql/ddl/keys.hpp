#pragma once

// What the server does with keys unasked: their names, their ranks, and which of them go.

#include "sql/ddl/draft.hpp"

namespace unknot::sql::ddl {

DraftKey::Rank rank_of(const Index& key, const std::vector<Column>& columns);

/// Also brings the keys that `table` has in line with its columns.
void add_keys(std::vector<DraftKey> keys, TableDraft& table, DdlSession& session);

/// The highest N among the foreign keys that are called TABLE_ibfk_N.
int last_reference_number(const TableDraft& table);

/// Those without a name are numbered on from `last_number`.
void add_references(std::vector<DraftReference> references, int last_number, TableDraft& table,
                    DdlSession& session);

/// The names that the server made of the table's follow it.
void rename_references(TableDraft& table, const std::string& new_name);

}  // namespace unknot::sql::ddl
