#include "support/random_sql.hpp"

#include <fmt/core.h>

namespace unknot::test {

std::string RandomSql::pick(std::initializer_list<std::string> choices) {
  return choices.begin()[random_() % choices.size()];
}

/// Rows have the multiples of 10, so half of these are absent.
std::string RandomSql::id() {
  return std::to_string(100 + (5 * (random_() % 300)));
}

std::string RandomSql::constant_expression(int depth) {
  if (depth == 0) return pick({"0", "1", "2", "3", "7", "-2", "NULL"});
  const std::string a = constant_expression(depth - 1);
  const std::string b =
      constant_expression(static_cast<int>(random_() % static_cast<unsigned>(depth)));
  const std::string op =
      pick({"+", "-", "*", "DIV", "%", "=", "<", ">=", "<>", "<=>", "AND", "OR", "XOR"});
  const std::string plain = fmt::format("{} {} {}", a, op, b);
  return pick({plain, plain, plain, plain, "(" + plain + ")", "(NOT " + plain + ")",
               "- (" + a + ")", "! (" + a + ")", fmt::format("({} IS NOT NULL)", a),
               fmt::format("(({}) NOT BETWEEN 0 AND ({}))", a, b),
               fmt::format("(({}) IN (1, {}))", a, b),
               fmt::format("CASE WHEN {} THEN {} ELSE 5 END", a, b),
               fmt::format("COALESCE({}, {})", a, b)});
}

std::string RandomSql::condition() {
  const std::string column = pick({"item.id", "item.code", "item.shelf"});
  const std::string low = id();
  const std::string other = id();
  const std::string high = std::to_string(std::stoi(low) + 25);
  const std::string key =
      pick({fmt::format("{} = {}", column, low), fmt::format("{1} = {0}", column, low),
            fmt::format("{} IN ({}, {})", column, low, other),
            fmt::format("({0} = {1} OR {0} = {2})", column, low, other),
            fmt::format("{} BETWEEN {} AND {}", column, low, high),
            fmt::format("{0} > {1} AND {0} < {2}", column, low, high),
            fmt::format("item.a = {} AND item.b > 0", low), "item.a = " + low});
  return key + pick({"", "", " AND item.n = 0", " AND item.n + 1 > 0"});
}

std::string RandomSql::insert() {
  const std::string verb = pick({"INSERT", "INSERT IGNORE", "REPLACE", "upsert"});
  const std::string key = pick({"NULL", id()});
  const std::string row =
      pick({fmt::format("item (id, code, shelf) VALUES ({}, {}, 1)", key, id()),
            fmt::format("part (item_id) VALUES ({}0)", 10 + (random_() % 100))});
  if (verb != "upsert") return fmt::format("{} INTO {}", verb, row);
  return fmt::format("INSERT INTO {} ON DUPLICATE KEY UPDATE n = n + 1", row);
}

std::string RandomSql::locking_statement() {
  const std::string where = condition();
  const std::string lock = pick({"FOR UPDATE", "LOCK IN SHARE MODE"});
  const std::string change = pick({"n = 1", "shelf = shelf + 1", "code = code + 1", "b = 9"});
  return pick(
      {fmt::format("SELECT {} FROM item WHERE {} {}", pick({"*", "id", "n"}), where, lock),
       fmt::format("UPDATE item SET {} WHERE {}", change, where), "DELETE FROM item WHERE " + where,
       fmt::format("SELECT * FROM item ORDER BY {} LIMIT 2 {}", pick({"id", "shelf", "code DESC"}),
                   lock),
       insert(), "INSERT INTO log (n) SELECT n FROM item WHERE " + where,
       fmt::format("SELECT * FROM item JOIN part ON part.item_id = item.id WHERE {} {}", where,
                   lock),
       "UPDATE item JOIN part ON part.item_id = item.id SET part.n = item.n + 1 WHERE " + where,
       fmt::format("UPDATE owner SET n = (SELECT COUNT(n) FROM item WHERE {}) WHERE id = 100",
                   where)});
}

std::string RandomSql::query(int depth) {
  if (depth == 0) return fmt::format("SELECT {} AS `select` FROM item", constant_expression(2));
  const std::string inner = query(depth - 1);
  const std::string join = pick({"JOIN", "LEFT OUTER JOIN", "RIGHT JOIN", "STRAIGHT_JOIN"});
  return pick(
      {fmt::format("SELECT DISTINCT d.* FROM ({}) d {} item ON {}", inner, join, condition()),
       fmt::format("SELECT 'it''s \\\\' FROM item USE INDEX (by_shelf) WHERE n NOT IN ({})", inner),
       fmt::format("WITH w AS ({}) SELECT * FROM w ORDER BY 1 DESC LIMIT 2, 3", inner),
       fmt::format("({}) UNION ALL (SELECT x'0f' FROM `item` FOR UPDATE NOWAIT)", inner),
       fmt::format("SELECT n FROM item /* c */ WHERE EXISTS ({}) GROUP BY n HAVING COUNT(*) > 1",
                   inner)});
}

std::string RandomSql::any_statement() {
  const std::string value = constant_expression();
  return pick(
      {query(3), locking_statement(), "INSERT INTO log (n) " + query(2),
       fmt::format("UPDATE item SET n = {} WHERE id = ({}) ORDER BY n LIMIT 1", value, query(1))});
}

}  // namespace unknot::test
