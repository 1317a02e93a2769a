#pragma once

#include "model/app_log.hpp"
#include "sql/catalog.hpp"

namespace unknot::workload {

/// A binlog numbers the columns of its rows. This gives them their names, and leaves only the
/// primary key in the condition, wherever the schema has the table.
void name_row_images(AppLog& log, const sql::Catalog& catalog);

}  // namespace unknot::workload
