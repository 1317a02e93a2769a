#pragma once

// Which table a column refers to, and what each literal of a statement is a value of.

#include <map>

#include "sql/catalog.hpp"

namespace unknot::workload {

/// "post" for post_id, postId and POST_ID_; empty for a name that is no reference.
std::string stem_of_reference(std::string_view column);

/// The table whose key is in `column`; null if there is none. Many schemas declare no foreign key,
/// but have a `post_id` for the `id` of `posts`, or use a name that is one in another table.
const Table* parent_by(const Table& child, std::string_view column, const sql::Catalog& catalog);

/// A column, or the one that it refers to. It is in lower case.
struct Domain {
  std::string table{};
  std::string column{};

  bool operator==(const Domain&) const = default;
};

Domain domain_of(const Table& table, std::string_view column, const sql::Catalog& catalog);

struct Label {
  enum class Use : std::uint8_t {
    none,
    compared,
    inserted,
    assigned,
    part,  ///< Of what is one of those, and so no value of the column: the 5 of `n = n + 5`.
  };

  Use use = Use::none;
  std::string column{};
  Domain domain{};
  bool refers = false;  ///< The domain is not the column's own.

  [[nodiscard]] bool is_of_its_column() const { return use != Use::none && use != Use::part; }
};

/// For the literals of a bound tree that stand beside a column.
std::map<const sql::Expression*, Label> labels_of(const sql::Statement& tree,
                                                  const sql::Catalog& catalog);

/// Whether a SELECT may tell its code a value of `domain`. Logs hold no results.
bool may_read(const sql::Statement& select, const Domain& domain, const sql::Catalog& catalog);

/// Whether an INSERT leaves it to the server to number its row in `domain`.
bool generates(const sql::Statement& insert, const Domain& domain);

}  // namespace unknot::workload
