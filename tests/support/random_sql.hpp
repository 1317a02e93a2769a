#pragma once

// Seeded statements, which a server accepts, on the tables of tests/data/locks.sql.

#include <random>
#include <string>

namespace unknot::test {

class RandomSql {
 public:
  explicit RandomSql(unsigned seed) : random_(seed) {}

  /// Numbers and any operators, with parentheses only here and there.
  std::string constant_expression(int depth = 3);

  /// One that takes locks, by conditions that an index serves.
  std::string locking_statement();

  /// With much of the grammar.
  std::string any_statement();

 private:
  std::string pick(std::initializer_list<std::string> choices);
  std::string id();
  std::string condition();
  std::string insert();
  std::string query(int depth);

  std::mt19937 random_;
};

}  // namespace unknot::test
