#pragma once

// The user's names, for the sentences about a change.

#include "remedy/edits.hpp"

namespace unknot::remedy {

/// Quoted if it has to be, and on one line.
std::string name_in_sql(std::string_view name);

/// "batch_name" or "(user_id, day)", spelled as in the scenario's tables.
std::string key_name(const std::vector<std::string>& columns, const Scenario& scenario);

/// "orders and stock"
std::string table_names(const Tables& tables);

/// The same for the statements that `edits` add or change.
std::string changed_tables(const Edits& edits, const Subject& subject);

}  // namespace unknot::remedy
