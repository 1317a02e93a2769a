#pragma once

// Each partition has indexes of its own, and so gaps of its own.

#include "sql/tree.hpp"

namespace unknot::locking {

class Partitioning {
 public:
  explicit Partitioning(const Table& table);

  /// One, for a table that has none, and for one that is parted in a way that is not followed.
  [[nodiscard]] std::size_t count() const { return count_; }

  /// Those by which a row's partition is chosen, in lower case.
  [[nodiscard]] std::vector<std::string> columns() const;

  /// Nothing if `row` does not tell, or the rule is KEY's, whose hash is the server's own.
  [[nodiscard]] std::optional<std::size_t> of(const sql::Row& row) const;

 private:
  enum class Rule : std::uint8_t { none, range, list, hash, unknown };

  Rule rule_ = Rule::none;
  std::size_t count_ = 1;
  std::vector<sql::Expression> key_;
  std::vector<std::vector<sql::Value>> bounds_;  ///< By partition. MAXVALUE is an unknown value.
};

}  // namespace unknot::locking
