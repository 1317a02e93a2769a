#include "support/random_ddl.hpp"

#include "model/text.hpp"

namespace unknot::test {
namespace {

template <typename Item>
std::vector<std::string> names_of_all(const std::vector<Item>& items) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const Item& item : items) names.push_back(code(item.name));
  return names;
}

}  // namespace

std::string RandomDdl::any(const std::vector<std::string>& choices) {
  return choices.empty() ? "missing" : choices[random_() % choices.size()];
}

std::string RandomDdl::fill(std::string_view form, const std::vector<std::string>& parts) {
  std::string text;
  std::size_t next = 0;
  for (const char c : form) text += c == '#' ? parts.at(next++) : std::string(1, c);
  return text;
}

std::string RandomDdl::definition() {
  const std::string type =
      one_in(3) ? any({"VARCHAR(3)", "VARCHAR(20)", "CHAR(8) BINARY", "TEXT", "TEXT(100)",
                       "VARCHAR(20) CHARACTER SET latin1", "VARCHAR(9) COLLATE utf8mb4_bin",
                       "NUMERIC(8,2)", "BOOL", "DATETIME(3)", "BIGINT UNSIGNED", "VARBINARY(9)"})
                : any({"INT", "INTEGER"});
  return fill("####", {type, any({"", "", " NOT NULL", " NOT NULL", " NULL"}),
                       sometimes(12, " INVISIBLE"), sometimes(7, " UNIQUE")});
}

std::string RandomDdl::position(const Table& table) {
  return any({"", "", " FIRST", " AFTER " + any(names_of_all(table.columns))});
}

std::string RandomDdl::parts(const Table& table) {
  std::vector<std::string> list;
  do {
    const Column& column = table.columns[random_() % table.columns.size()];
    list.push_back(fill(
        "###", {code(column.name), column.family == TypeFamily::text ? sometimes(2, "(3)") : "",
                sometimes(6, " DESC")}));
  } while (one_in(3));
  return "(" + join(list, ", ") + ")";
}

std::string RandomDdl::key(const Table& table) {
  if (one_in(6)) return "PRIMARY KEY " + parts(table);
  return fill("# ## #", {any({"KEY", "INDEX", "UNIQUE", fresh("CONSTRAINT u") + " UNIQUE KEY"}),
                         if_not_exists(), sometimes(2, fresh("k")), parts(table)});
}

std::string RandomDdl::foreign_key(const Table& table, const Schema& schema) {
  const Table& parent = schema.tables[random_() % schema.tables.size()];
  std::vector<std::string> theirs{"id"};
  if (!parent.indexes.empty()) theirs = parent.indexes[0].columns();
  std::vector<std::string> ours;
  while (ours.size() < theirs.size()) ours.push_back(any(names_of_all(table.columns)));
  return fill("# FOREIGN KEY # (#) REFERENCES # (#)#",
              {sometimes(2, fresh("CONSTRAINT f")), sometimes(4, fresh("i")), join(ours, ", "),
               parent.name, join(theirs, ", "),
               any({"", " ON DELETE CASCADE", " ON UPDATE SET NULL ON DELETE NO ACTION"})});
}

std::string RandomDdl::creation(const Schema& schema) {
  const std::string start = "CREATE TABLE " + fresh("t");
  if (!schema.tables.empty() && one_in(3))
    return start + fill(any({" LIKE #", " AS SELECT * FROM #", " (n SERIAL) SELECT x.* FROM # x"}),
                        {any(names_of_all(schema.tables))});
  Table table{.columns = {{.name = "id"}, {.name = "a"}, {.name = "b"}, {.name = "c"}}};
  std::vector<std::string> items{"id INT" + any({" PRIMARY KEY", " AUTO_INCREMENT KEY", ""}),
                                 "a " + definition(), "b " + definition(), "c INT"};
  while (one_in(2))
    items.push_back(schema.tables.empty() || one_in(2) ? key(table) : foreign_key(table, schema));
  return start + " (" + join(items, ", ") + ")" + sometimes(4, " CHARSET latin1");
}

std::string RandomDdl::alteration(const Table& table, const Schema& schema) {
  const std::string column = any(names_of_all(table.columns));
  const std::string index = any(names_of_all(table.indexes));
  const std::string reference = any(names_of_all(table.foreign_keys));
  switch (random_() % 18) {
    case 0:
    case 1: return fill("ADD ## ##", {if_not_exists(), fresh("c"), definition(), position(table)});
    case 2: return fill("DROP COLUMN ##", {if_exists(), column});
    case 3: return fill("MODIFY ## ##", {if_exists(), column, definition(), position(table)});
    case 4: return fill("CHANGE # # ##", {column, fresh("c"), definition(), position(table)});
    case 5: return fill("RENAME COLUMN # TO #", {column, fresh("c")});
    case 6:
    case 7:
    case 8: return "ADD " + key(table);
    case 9: return fill("DROP INDEX ##", {if_exists(), index});
    case 10: return fill("RENAME INDEX # TO #", {index, fresh("k")});
    case 11:  // MariaDB 10.11 ignores DROP CONSTRAINT of a foreign key when it copies the table.
      return fill("DROP # ##",
                  {mariadb_ || one_in(2) ? "FOREIGN KEY" : "CONSTRAINT", if_exists(), reference});
    case 12:
      return any({"CONVERT TO CHARACTER SET utf8mb4", "DEFAULT CHARSET = latin1", "ENGINE = InnoDB",
                  "COLLATE utf8mb4_bin", "ALTER " + column + " SET DEFAULT 1",
                  "ALTER INDEX " + index + (mariadb_ ? " IGNORED" : " INVISIBLE")});
    default: return "ADD " + foreign_key(table, schema);
  }
}

std::string RandomDdl::next(const Schema& schema) {
  if (schema.tables.size() < 2 || (schema.tables.size() < 4 && one_in(8))) return creation(schema);
  const Table& table = schema.tables[random_() % schema.tables.size()];
  switch (random_() % 30) {
    case 0: return "DROP TABLE " + table.name;
    case 1: return fill("RENAME TABLE # TO #", {table.name, fresh("t")});
    case 2: return fill("ALTER TABLE # RENAME TO #", {table.name, fresh("t")});
    case 3: return fill("DROP INDEX # ON #", {any(names_of_all(table.indexes)), table.name});
    case 4:
      return fill("CREATE #INDEX # ON # #",
                  {sometimes(2, "UNIQUE "), fresh("k"), table.name, parts(table)});
    default: break;
  }
  std::vector<std::string> clauses{alteration(table, schema)};
  while (one_in(4)) clauses.push_back(alteration(table, schema));
  return "ALTER TABLE " + table.name + " " + join(clauses, ", ");
}

}  // namespace unknot::test
