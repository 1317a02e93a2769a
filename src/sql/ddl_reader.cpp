#include <map>

#include "model/text.hpp"
#include "sql/ddl.hpp"
#include "sql/value.hpp"

namespace unknot::sql {
namespace {

TypeFamily family_of(std::string_view type) {
  using enum TypeFamily;
  static const std::map<std::string_view, TypeFamily> families{
      {"tinyint", integer}, {"smallint", integer},  {"mediumint", integer},
      {"int", integer},     {"integer", integer},   {"bigint", integer},
      {"bool", integer},    {"boolean", integer},   {"decimal", decimal},
      {"numeric", decimal}, {"dec", decimal},       {"float", floating},
      {"double", floating}, {"real", floating},     {"bit", bit},
      {"date", date},       {"datetime", datetime}, {"timestamp", timestamp},
      {"time", time},       {"year", year},         {"enum", enumeration},
      {"set", set},         {"char", text},         {"varchar", text},
      {"tinytext", text},   {"text", text},         {"mediumtext", text},
      {"longtext", text},   {"binary", binary},     {"varbinary", binary},
      {"tinyblob", binary}, {"blob", binary},       {"mediumblob", binary},
      {"longblob", binary}, {"json", json}};
  const auto found = families.find(type);
  return found == families.end() ? other : found->second;
}

/// With ANSI_QUOTES a name is in double quotes.
bool is_name(const Token& token) {
  return token.is_name() || token.text.starts_with('"');
}

bool mentions(Tokens tokens, std::string_view keyword) {
  return find_top_level(tokens, {keyword}) < tokens.size();
}

/// What follows `keyword`, and an optional `=`.
Tokens following(Tokens tokens, std::initializer_list<std::string_view> keywords) {
  tokens = after(tokens, find_top_level(tokens, keywords) + 1);
  return !tokens.empty() && tokens.front().is("=") ? tokens.subspan(1) : tokens;
}

Tokens first_parentheses(Tokens tokens) {
  return enclosed(after(tokens, find_top_level(tokens, {"("})));
}

/// Takes `name` or `schema.name`.
Table take_table_name(Tokens& tokens) {
  Table table;
  if (tokens.size() > 2 && tokens[1].is(".")) {
    table.schema = tokens[0].unquoted();
    tokens = tokens.subspan(2);
  }
  if (!tokens.empty() && is_name(tokens[0])) table.name = tokens[0].unquoted();
  tokens = after(tokens, 1);
  return table;
}

/// Leaves `column` as it is if `options` name neither a character set nor a collation.
void read_charset(Tokens options, Column& column) {
  const Tokens charset = following(options, {"charset", "set"});
  const Tokens collate = following(options, {"collate"});
  if (charset.empty() && collate.empty()) return;
  const std::string collation = collate.empty() ? "" : lowered(collate[0].unquoted());
  column.charset =
      charset.empty() ? collation.substr(0, collation.find('_')) : lowered(charset[0].unquoted());
  column.case_sensitive = collation.ends_with("_bin") || collation.ends_with("_cs");
}

std::vector<IndexPart> read_index_parts(Tokens tokens) {
  std::vector<IndexPart> parts;
  for (const Tokens part : split_top_level(first_parentheses(tokens), ",")) {
    const Tokens prefix = enclosed(part.subspan(1));
    parts.push_back({is_name(part[0]) ? part[0].unquoted() : "",
                     prefix.empty() ? 0 : to_number<int>(prefix[0].text).value_or(0)});
  }
  return parts;
}

void add_index(Table& table, Index index) {
  if (index.parts.empty()) return;
  if (index.name.empty()) {  // MySQL names it after its first column.
    index.name = index.parts[0].column;
    for (int n = 2; table.index(index.name) != nullptr; ++n) {
      index.name = index.parts[0].column + "_" + std::to_string(n);
    }
  }
  table.indexes.push_back(std::move(index));
}

void read_column(Tokens tokens, const Column& table_defaults, Table& table) {
  if (tokens.size() < 2 || !is_name(tokens[0])) return;
  Column column = make_column(tokens[0].unquoted(), lowered(tokens[1].text));
  const Tokens options = tokens.subspan(2);
  for (const Token& argument : enclosed(options)) {
    if (const auto size = to_number<int>(argument.text)) column.sizes.push_back(*size);
    if (argument.kind == TokenKind::string) column.members.push_back(argument.unquoted());
  }
  column.charset = table_defaults.charset;
  column.case_sensitive = table_defaults.case_sensitive;
  read_charset(options, column);
  column.is_unsigned = mentions(options, "unsigned") || mentions(options, "zerofill");
  column.nullable = !mentions(options, "not");
  column.auto_increment = mentions(options, "auto_increment");
  column.generated = mentions(options, "as");
  column.stored =
      !column.generated || mentions(options, "stored") || mentions(options, "persistent");
  Tokens initial = following(options, {"default"});
  column.has_default = !initial.empty() && !initial[0].is("null");
  if (const auto value = take_value(initial)) {
    if (value->kind == Value::Kind::number || value->kind == Value::Kind::string) {
      column.default_value = value->text;
    }
  }
  if (mentions(options, "primary")) add_index(table, {"PRIMARY", {{column.name}}, true});
  if (mentions(options, "unique")) add_index(table, {"", {{column.name}}, true});
  table.columns.push_back(std::move(column));
}

void read_foreign_key(Tokens tokens, const std::string& name, Table& table) {
  Tokens target = following(tokens, {"references"});
  const Tokens on_delete = following(tokens, {"delete"});
  ForeignKey key{.name = name,
                 .columns = Index{.parts = read_index_parts(tokens)}.columns(),
                 .parent = take_table_name(target).name,
                 .cascades = !on_delete.empty() && on_delete[0].is("cascade")};
  key.parent_columns = Index{.parts = read_index_parts(target)}.columns();
  if (!key.columns.empty()) table.foreign_keys.push_back(std::move(key));
}

/// False if `tokens` define a column instead.
bool read_key(Tokens tokens, Table& table) {
  std::string name;
  if (tokens[0].is("constraint")) {
    const std::size_t kind = find_top_level(tokens, {"primary", "unique", "foreign", "check"});
    if (kind == tokens.size()) return true;
    if (kind > 1) name = tokens[1].unquoted();
    tokens = tokens.subspan(kind);
  }
  if (tokens[0].is("foreign")) {
    read_foreign_key(tokens, name, table);
  } else if (tokens[0].is_any({"primary", "unique", "key", "index"})) {
    for (const Token& token : tokens.first(find_top_level(tokens, {"(", "using", "on"}))) {
      if (!token.is_any({"unique", "key", "index"})) name = token.unquoted();
    }
    add_index(table, {.name = tokens[0].is("primary") ? "PRIMARY" : name,
                      .parts = read_index_parts(tokens),
                      .unique = tokens[0].is_any({"primary", "unique"})});
  } else {
    return tokens[0].is_any({"fulltext", "spatial", "check"});
  }
  return true;
}

/// What InnoDB adds unasked: NOT NULL on the primary key, and an index under each foreign key.
void complete(Table& table) {
  if (const Index* primary = table.index("PRIMARY")) {
    for (Column& column : table.columns) {
      if (has(primary->columns(), column.name)) column.nullable = false;
    }
  }
  for (const ForeignKey& key : table.foreign_keys) {
    const bool covered = std::ranges::any_of(table.indexes, [&](const Index& index) {
      return equal_ignoring_case(index.parts[0].column, key.columns[0]);
    });
    Index implied{.name = key.name};
    for (const std::string& column : key.columns) implied.parts.push_back({column});
    if (!covered) add_index(table, implied);
  }
}

/// `tokens` follow CREATE TABLE.
Table read_table(Tokens tokens) {
  if (!tokens.empty() && tokens[0].is("if")) tokens = after(tokens, 3);
  Table table = take_table_name(tokens);
  const Tokens body = enclosed(tokens);
  const Tokens options = after(tokens, body.size() + 2);
  table.partitioned = contains(lowered(text_of(options)), "partition by");
  Column defaults;
  read_charset(options, defaults);
  for (const Tokens definition : split_top_level(body, ",")) {
    if (!read_key(definition, table)) read_column(definition, defaults, table);
  }
  return table;
}

Table* latest_named(std::vector<Table>& tables, Tokens& tokens) {
  const std::string name = take_table_name(tokens).name;
  const auto found = std::find_if(tables.rbegin(), tables.rend(),
                                  [&](const Table& table) { return table.name == name; });
  return found == tables.rend() ? nullptr : &*found;
}

void read_statement(Tokens tokens, std::string& database, std::vector<Table>& tables) {
  if (tokens.size() < 2) return;
  if (tokens[0].is("use")) {
    database = tokens[1].unquoted();
  } else if (tokens[0].is("create") && tokens[1].is("table")) {
    Table table = read_table(tokens.subspan(2));
    if (table.schema.empty()) table.schema = database;
    if (!table.columns.empty()) tables.push_back(std::move(table));
  } else if (tokens[0].is("create") && tokens[1].is_any({"unique", "index"})) {
    Tokens target = following(tokens, {"on"});
    if (Table* table = latest_named(tables, target)) read_key(tokens.subspan(1), *table);
  } else if (tokens[0].is("alter") && tokens[1].is("table")) {
    Tokens changes = tokens.subspan(2);
    Table* table = latest_named(tables, changes);
    for (const Tokens change : split_top_level(changes, ",")) {
      if (table != nullptr && change.size() > 1 && change[0].is("add")) {
        read_key(change.subspan(1), *table);
      }
    }
  }
}

/// `mysql -e` escapes the line breaks of each row.
std::string with_line_breaks(std::string_view text) {
  std::string result;
  for (const std::string_view line : split(text, '\n')) {
    result += contains(line, "\tCREATE TABLE") ? replace_all(line, "\\n", "\n") : std::string(line);
    result += '\n';
  }
  return result;
}

}  // namespace

Column make_column(std::string name, std::string_view type, std::vector<int> sizes) {
  return {.name = std::move(name),
          .type = std::string(type),
          .family = family_of(type),
          .sizes = std::move(sizes)};
}

std::vector<Table> parse_tables(std::string_view text) {
  const std::string plain = with_line_breaks(text);
  const std::vector<Token> all = tokenize(plain);
  std::vector<Table> tables;
  std::string database;
  // The client prints no semicolons, so CREATE also ends what came before it.
  for (Tokens rest = all; !rest.empty();) {
    const auto end = std::find_if(rest.begin() + 1, rest.end(),
                                  [](const Token& token) { return token.is_any({";", "create"}); });
    const Tokens statement(rest.begin(), end);
    read_statement(after(statement, statement[0].is(";") ? 1 : 0), database, tables);
    rest = rest.subspan(statement.size());
  }
  for (Table& table : tables) complete(table);
  return tables;
}

}  // namespace unknot::sql
