#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/schema.hpp"

namespace unknot::sql {

/// The tables and triggers that `text` creates. It takes a dump, or SHOW CREATE TABLE as the client
/// prints it, and passes over all else but the keys that ALTER TABLE or CREATE INDEX add, and the
/// USE that says which database they are in.
Schema parse_schema(std::string_view text);

/// A CREATE TABLE for the current database, written afresh from `table`. Nothing of the original
/// text survives but quoted names and values, so no option can point at a file or another server.
std::string create_table(const Table& table);

std::string column_definition(const Column& column);
/// Nothing for an index on an expression.
std::optional<std::string> index_definition(const Index& index);

/// A column of the given SQL type, such as "varchar".
Column make_column(std::string name, std::string_view type, std::vector<int> sizes = {});

}  // namespace unknot::sql
