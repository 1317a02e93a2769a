#pragma once

#include <random>
#include <string>
#include <vector>

#include "model/schema.hpp"

namespace unknot::test {

/// Makes DDL for the tables that there are so far. A server will refuse some of it.
class RandomDdl {
 public:
  RandomDdl(unsigned seed, bool mariadb) : random_(seed), mariadb_(mariadb) {}

  std::string next(const Schema& schema);

 private:
  bool one_in(unsigned n) { return random_() % n == 0; }
  std::string sometimes(unsigned n, const std::string& text) { return one_in(n) ? text : ""; }
  std::string any(const std::vector<std::string>& choices);
  std::string fresh(const std::string& stem) { return stem + std::to_string(++made_); }
  std::string if_exists() { return mariadb_ ? sometimes(4, "IF EXISTS ") : ""; }
  std::string if_not_exists() { return mariadb_ ? sometimes(4, "IF NOT EXISTS ") : ""; }

  /// Each # in `form` becomes the next of `parts`, which a braced list makes in order.
  static std::string fill(std::string_view form, const std::vector<std::string>& parts);

  std::string definition();
  std::string position(const Table& table);
  std::string parts(const Table& table);
  std::string key(const Table& table);
  std::string foreign_key(const Table& table, const Schema& schema);
  std::string creation(const Schema& schema);
  std::string alteration(const Table& table, const Schema& schema);

  std::mt19937 random_;
  bool mariadb_;
  int made_ = 0;
};

}  // namespace unknot::test
