#pragma once

#include "model/app_log.hpp"
#include "model/schema.hpp"

namespace unknot::analysis {

/// A binlog numbers the columns of its rows. This gives them their names, and leaves only the
/// primary key in the condition, wherever the schema has the table.
void name_row_images(AppLog& log, const Schema& schema);

}  // namespace unknot::analysis
