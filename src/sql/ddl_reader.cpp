#include <map>

#include "model/text.hpp"
#include "sql/confine.hpp"
#include "sql/ddl.hpp"
#include "sql/parser.hpp"
#include "sql/partitions.hpp"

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
  column.accent_sensitive = column.case_sensitive || contains(collation, "_as_");
  column.pads = !contains(collation, "_0900_") && !contains(collation, "_nopad_");
}

std::vector<std::string> names_in(Tokens tokens) {
  std::vector<std::string> names;
  for (const Token& token : tokens) {
    if (token.is_name()) names.push_back(token.unquoted());
  }
  return names;
}

/// `event` is "delete" or "update".
ReferenceAction action_on(Tokens tokens, std::string_view event) {
  const Tokens action = following(tokens, {event});
  if (action.empty() || !action[0].is_any({"cascade", "set"})) return ReferenceAction::restrict;
  return action[0].is("set") ? ReferenceAction::set_null : ReferenceAction::cascade;
}

std::vector<IndexPart> read_index_parts(Tokens tokens) {
  std::vector<IndexPart> parts;
  for (const Tokens part : split_top_level(first_parentheses(tokens), ",")) {
    const Tokens prefix = enclosed(part.subspan(1));
    parts.push_back({is_name(part[0]) ? part[0].unquoted() : "",
                     prefix.empty() ? 0 : to_number<int>(prefix[0].text).value_or(0),
                     names_in(enclosed(part))});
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
  column.accent_sensitive = table_defaults.accent_sensitive;
  column.pads = table_defaults.pads;
  read_charset(options, column);
  column.case_sensitive |= mentions(options, "binary");
  column.set_on_update = mentions(options, "update") && !mentions(options, "references");
  column.sources = names_in(enclosed(following(options, {"as"})));
  column.is_unsigned = mentions(options, "unsigned") || mentions(options, "zerofill");
  column.nullable = !mentions(options, "not");
  column.auto_increment = mentions(options, "auto_increment");
  column.generated = mentions(options, "as");
  if (!column.sources.empty())
    column.expression = confine_expression(text_of(enclosed(following(options, {"as"}))));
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
  ForeignKey key{.name = name,
                 .columns = Index{.parts = read_index_parts(tokens)}.columns(),
                 .parent = take_table_name(target).name,
                 .on_delete = action_on(tokens, "delete"),
                 .on_update = action_on(tokens, "update")};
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
                      .unique = tokens[0].is_any({"primary", "unique"}),
                      .invisible = tokens.back().is_any({"invisible", "ignored"})});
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
    Index implied{.name = key.name};
    for (const std::string& column : key.columns) implied.parts.push_back({column});
    if (table.index_starting_with(key.columns) == nullptr) add_index(table, implied);
  }
}

/// `tokens` follow CREATE TABLE.
Table read_table(Tokens tokens) {
  if (!tokens.empty() && tokens[0].is("if")) tokens = after(tokens, 3);
  Table table = take_table_name(tokens);
  const Tokens body = enclosed(tokens);
  const Tokens options = after(tokens, body.size() + 2);
  table.partitioned = mentions(options, "partition");
  if (table.partitioned) table.partitioning = partition_clause(options);
  const Tokens engine = following(options, {"engine"});
  table.innodb = engine.empty() || equal_ignoring_case(engine[0].unquoted(), "innodb");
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

/// `tokens` follow the word TRIGGER, and may run on past its body.
void read_trigger(Tokens tokens, const std::string& database, Schema& schema) {
  if (!tokens.empty() && tokens[0].is("if")) tokens = after(tokens, 3);
  const Table name = take_table_name(tokens);
  if (tokens.size() < 4 || !tokens[1].is_any({"insert", "update", "delete"})) return;
  Trigger trigger{
      .name = name.name, .before = tokens[0].is("before"), .event = raised(tokens[1].text)};
  tokens = tokens.subspan(3);
  const Table table = take_table_name(tokens);
  trigger.table = table.name;
  trigger.schema = name.schema.empty() ? table.schema : name.schema;
  if (trigger.schema.empty()) trigger.schema = database;
  tokens = after(tokens, 3);  // FOR EACH ROW
  if (!tokens.empty() && tokens[0].is_any({"follows", "precedes"})) tokens = after(tokens, 2);
  trigger.body = text_of(tokens).substr(0, parse_body(text_of(tokens)).length);
  schema.triggers.push_back(std::move(trigger));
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

/// `mysql -e` escapes the line breaks of each row, and a script may have a DELIMITER of its own.
std::string as_plain_script(std::string_view text) {
  std::string result;
  std::string delimiter = ";";
  for (const std::string_view line : split(text, '\n')) {
    const std::string_view words = trim(line);
    if (equal_ignoring_case(words.substr(0, 10), "delimiter ") &&
        !is_letter(trim(words.substr(10)).front())) {
      delimiter = trim(words.substr(10));
    } else if (contains(line, "\tCREATE ")) {
      result += replace_all(line, "\\n", "\n");
    } else if (delimiter != ";" && words.ends_with(delimiter)) {
      result.append(words.substr(0, words.size() - delimiter.size())).append(";");
    } else {
      result += line;
    }
    result += '\n';
  }
  return result;
}

/// The number of tokens in a CREATE PROCEDURE or the like, whose body may create tables of its own.
std::size_t routine_length(Tokens tokens) {
  int depth = 0;
  for (std::size_t at = 1; at < tokens.size(); ++at) {
    const Token next = at + 1 < tokens.size() ? tokens[at + 1] : Token{};
    if (tokens[at].is(";") && depth <= 0) return at;
    if (tokens[at].is("begin") || (tokens[at].is("case") && !tokens[at - 1].is("end"))) ++depth;
    if (tokens[at].is("end") && !next.is_any({"if", "loop", "while", "repeat", "for"}) &&
        --depth == 0)
      return at + 1;
  }
  return tokens.size();
}

/// A dump puts its triggers in comments that a server runs: `/*!50003 TRIGGER ... */`. Those of
/// release 50001 hold its stand-ins for views, which are not tables.
void open_executable_comments(std::string& text) {
  constexpr std::size_t opening = 8;
  bool open = false;
  Tokenizer tokenizer(text);
  for (Token token; tokenizer.next(token);) {
    const auto at = static_cast<std::size_t>(token.text.data() - text.data());
    const bool opens = token.text.size() > opening && token.text.starts_with("/*!") &&
                       to_number<int>(token.text.substr(3, 5)).value_or(50001) != 50001 &&
                       !is_digit(token.text[opening]);
    if (!opens && (!open || text.compare(at, 2, "*/") != 0)) continue;
    std::fill_n(&text[at], opens ? opening : 2, ' ');
    tokenizer = Tokenizer(std::string_view(text).substr(at));
    open = opens;
  }
}

Tokens up_to(Tokens tokens, std::initializer_list<std::string_view> keywords) {
  return {tokens.begin(), std::find_if(tokens.begin() + 1, tokens.end(),
                                       [&](const Token& token) { return token.is_any(keywords); })};
}

}  // namespace

Column make_column(std::string name, std::string_view type, std::vector<int> sizes) {
  return {.name = std::move(name),
          .type = std::string(type),
          .family = family_of(type),
          .sizes = std::move(sizes)};
}

Schema parse_schema(std::string_view text) {
  std::string plain = as_plain_script(text);
  open_executable_comments(plain);
  const std::vector<Token> all = tokenize(plain);
  Schema schema;
  std::string database;
  // The client prints no semicolons, so CREATE also ends what came before it.
  for (Tokens rest = all; !rest.empty();) {
    const Tokens statement = up_to(rest, {";", "create"});
    const Tokens head = up_to(
        statement, {"trigger", "procedure", "function", "event", "table", "index", "view", "("});
    const Token kind =
        head[0].is("create") && head.size() < statement.size() ? rest[head.size()] : Token{};
    if (kind.is_any({"procedure", "function", "event"})) {
      rest = rest.subspan(routine_length(rest));
      continue;
    }
    if (kind.is("trigger")) {
      read_trigger(after(up_to(rest, {"create"}), head.size() + 1), database, schema);
    } else {
      read_statement(after(statement, statement[0].is(";") ? 1 : 0), database, schema.tables);
    }
    rest = rest.subspan(statement.size());
  }
  for (Table& table : schema.tables) complete(table);
  return schema;
}

}  // namespace unknot::sql
