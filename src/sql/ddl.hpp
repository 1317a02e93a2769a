#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/schema.hpp"

namespace unknot::sql {

/// What the DDL in `text` leaves behind. It takes a dump, migrations, or SHOW CREATE as the client
/// prints it. `SchemaReader` takes several scripts, can be told the server, and says what it could
/// not follow.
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
