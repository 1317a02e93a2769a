#include "support/random_kinds.hpp"

#include <fmt/core.h>

#include <array>
#include <random>

#include "remedy/scenario_file.hpp"

namespace unknot::test {
namespace {

constexpr const char* board = R"(unknot-scenario 3;
  CREATE TABLE list (id INT PRIMARY KEY, cards INT NOT NULL, label CHAR(1));
  CREATE TABLE card (id INT AUTO_INCREMENT PRIMARY KEY, list_id INT NOT NULL, position INT NOT NULL,
    colour INT, KEY (list_id), FOREIGN KEY (list_id) REFERENCES list (id));
  CREATE TABLE wallet (id INT PRIMARY KEY, balance INT NOT NULL, points INT NOT NULL);
  CREATE TABLE tag (id INT AUTO_INCREMENT PRIMARY KEY, name CHAR(2) NOT NULL, uses INT, UNIQUE (name));
  CREATE TABLE job (id INT PRIMARY KEY, state CHAR(4) NOT NULL, due INT, KEY (state, due));
  CREATE TABLE shelf (id INT PRIMARY KEY, visits INT NOT NULL);
  CREATE TABLE book (id INT PRIMARY KEY, shelf_id INT NOT NULL, loans INT NOT NULL);
  INSERT INTO list VALUES (21, 2, 'a'), (22, 2, 'b'), (23, 2, 'c');
  INSERT INTO card VALUES (1, 21, 1, 5), (2, 21, 2, 6), (3, 22, 1, 5), (4, 22, 2, 6), (5, 23, 1, 7);
  INSERT INTO wallet VALUES (21, 100, 3), (22, 100, 4), (23, 100, 5);
  INSERT INTO tag VALUES (1, 'aa', 1), (2, 'zz', 1);
  INSERT INTO job VALUES (21, 'open', 3), (22, 'open', 2), (23, 'open', 1);
  INSERT INTO shelf VALUES (7021, 0), (7022, 0), (7023, 0);
  INSERT INTO book VALUES (21, 7021, 0), (22, 7022, 0), (23, 7023, 0);)";

/// {0} and {1} are two of the keys 21 to 23, {2} and {3} amounts, and {4} is unique to the piece.
constexpr auto pieces = std::to_array<std::string_view>({
    "update `wallet` set `balance` = (`balance` - {2}) where (`wallet`.`id` = {0});"
    "update `wallet` set `balance` = (`balance` + {2}) where (`wallet`.`id` = {1});",
    "UPDATE wallet SET points=points+1 WHERE id={0}; UPDATE wallet SET points=points+1 WHERE "
    "id={1};",
    "select balance into @b{4} from wallet where id = {0}; require @b{4} >= {2};"
    "update wallet set balance = (@b{4} - {2}) where (id = {0});",
    "select balance, points into @b{4}, @p{4} from wallet where id = {0} lock in share mode;"
    "update wallet set balance = @b{4}, points = {3} where id = {0};",
    "UPDATE wallet SET balance = balance + {2}, points = points + {3} WHERE id = {0};",
    "insert into card (list_id, position) values ({0}, {3});"
    "update list set cards = cards + 1 where id = {0};",
    "UPDATE `list` SET `label` = 'x' WHERE `id` = {0};",
    "UPDATE card SET position = (position + 1) WHERE list_id = {0} AND (position >= 2);"
    "INSERT INTO card (list_id, position) VALUES ({0}, 2);",
    "select * from card where id = 2 for update; update card set colour = {2} where id = 2;",
    "update card set colour = {3} where (colour = 5 or colour = 7);",
    "UPDATE card SET position = {2} WHERE colour = 6;",
    "delete from card where list_id = {0}; insert into card (list_id, position) values ({0}, 1);",
    "select id from tag where name = '{0}' for update; insert into tag (name) values ('{0}');",
    "select id from tag where name = '{0}' for update; attempt insert into tag (name, uses) values "
    "('{0}', 0);"
    "update tag set uses = uses + 1 where name = '{0}';",
    "DELETE FROM tag WHERE name = '{0}'; INSERT INTO tag (name, uses) VALUES ('{0}', {2});",
    "insert into tag (name, uses) values ('{0}', {2}), ('{1}', {3}) on duplicate key update uses = "
    "uses + values(uses);",
    "select count(*) into @n{4} from job where due = {0}; require @n{4} = 0;"
    "insert into job (id, state, due) values (10{4}, 'new', {0});",
    "UPDATE job SET state = 'run' WHERE (state = 'open') ORDER BY due ASC LIMIT 1;",
    "delete from job where id = {0};",
    "UPDATE shelf SET visits = visits + 1 WHERE id = 7021;",
    "select * from book where id = {0} for update;"
    "update shelf set visits = visits + 1 where id = 70{0};",
    "update shelf set visits = visits + 2 where id = 70{0}; update book set loans = 1 where id = "
    "{0};",
});

}  // namespace

RandomKinds random_kinds(unsigned seed) {
  std::mt19937 random(seed);
  const auto below = [&](std::size_t count) { return random() % count; };
  // Few pieces, so that the transactions meet.
  const std::size_t favourite = below(pieces.size());
  const std::array chosen{favourite, (favourite + 1 + below(2)) % pieces.size(),
                          below(pieces.size())};
  RandomKinds kinds;
  std::string text = board;
  for (std::size_t actor = 0; actor < 2; ++actor) {
    std::string own;
    const std::size_t count = 1 + below(3);
    for (std::size_t i = 0, first = below(2) * below(3); i < count; ++i) {
      const std::string_view piece = pieces.at(chosen.at((first + i) % chosen.size()));
      const std::size_t key = below(2);
      const std::string shelf = fmt::format("70{}", 21 + key);
      if (piece.starts_with("select * from book") && own.find(shelf) == std::string::npos)
        kinds.read_values.push_back({actor, shelf, "from book where id = ?"});
      own += fmt::format(fmt::runtime(piece), 21 + key, 21 + ((key + 1 + below(2)) % 3),
                         2 + below(3), 2 + below(3), (10 * actor) + i);
    }
    text += fmt::format("message M{}; {} COMMIT;", actor, own);
  }
  kinds.scenario = remedy::read_scenario(text, "generated");
  kinds.scenario.provenance.version = {.mariadb = true, .number = 101100};
  return kinds;
}

}  // namespace unknot::test
