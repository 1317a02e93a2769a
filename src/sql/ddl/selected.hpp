#pragma once

#include "sql/ddl/store.hpp"

namespace unknot::sql::ddl {

/// Adds the columns that the `query` of a CREATE TABLE ... SELECT brings to those that it defines.
/// One that is computed has no known type.
void add_selected(Tokens query, Store& store, Changes& changes, DdlSession& session);

}  // namespace unknot::sql::ddl
