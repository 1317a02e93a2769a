#pragma once

// Which of a statement's conditions say what row it means.

#include "locking/plan.hpp"

namespace unknot::lint {

/// "deleted_at", "is_del"
bool is_soft_delete_flag(std::string_view column);

/// The rows that `access` names, by a unique key if it fills one. A closed range stands for its two
/// ends. For an insert they have all their columns.
std::vector<sql::Row> keys_of(const locking::Access& access, std::size_t limit);

/// The sorted columns of such a key, as they are without a schema.
std::vector<std::string> key_columns_of(const locking::Access& access);

/// The same from the plainest conditions alone: `column = literal` and `column IN (literals)`, on a
/// statement's only table. Fingerprints are built on it, so it can never change.
std::vector<std::string> plain_key_columns_of(const sql::Statement& statement);

}  // namespace unknot::lint
