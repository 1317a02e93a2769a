#pragma once

// Which of a transaction's values are cells of one row. A log shows no rows, but a value that
// always comes with one key is likely to be in that key's row.

#include "workload/kind.hpp"

namespace unknot::planning {

/// The row of `table` whose primary key is the parameter `key` has `cell` in `column`.
struct Tie {
  const Table* table = nullptr;
  std::size_t key = 0;
  std::string column{};
  std::size_t cell = 0;
  bool refers = false;  ///< To a parent. Otherwise it is another name of the same row.
};

std::vector<Tie> ties_in(const workload::Form& form, const sql::Catalog& catalog);

/// The value that a log's literal spells.
sql::Value value_spelled(std::string_view literal);

}  // namespace unknot::planning
