#include "sql/ddl/columns.hpp"

#include <array>
#include <map>

#include "sql/ddl.hpp"
#include "sql/value.hpp"

namespace unknot::sql {
namespace ddl {
namespace {

TypeFamily family_of_type(std::string_view type) {
  using enum TypeFamily;
  static const std::map<std::string_view, TypeFamily> families{
      {"tinyint", integer}, {"smallint", integer}, {"mediumint", integer}, {"int", integer},
      {"bigint", integer},  {"decimal", decimal},  {"float", floating},    {"double", floating},
      {"bit", bit},         {"date", date},        {"datetime", datetime}, {"timestamp", timestamp},
      {"time", time},       {"year", year},        {"enum", enumeration},  {"set", set},
      {"char", text},       {"varchar", text},     {"tinytext", text},     {"text", text},
      {"mediumtext", text}, {"longtext", text},    {"binary", binary},     {"varbinary", binary},
      {"tinyblob", binary}, {"blob", binary},      {"mediumblob", binary}, {"longblob", binary},
      {"json", json}};
  const auto found = families.find(type);
  return found == families.end() ? other : found->second;
}

std::string_view usual_name(std::string_view type) {
  static const std::map<std::string_view, std::string_view> synonyms{
      {"integer", "int"},    {"int1", "tinyint"},     {"int2", "smallint"},
      {"int3", "mediumint"}, {"int4", "int"},         {"int8", "bigint"},
      {"bool", "tinyint"},   {"boolean", "tinyint"},  {"middleint", "mediumint"},
      {"serial", "bigint"},  {"numeric", "decimal"},  {"dec", "decimal"},
      {"fixed", "decimal"},  {"real", "double"},      {"float4", "float"},
      {"float8", "double"},  {"character", "char"},   {"varcharacter", "varchar"},
      {"nchar", "char"},     {"nvarchar", "varchar"}, {"long", "mediumtext"}};
  const auto found = synonyms.find(type);
  return found == synonyms.end() ? type : found->second;
}

/// Of a type that may have several words.
std::string read_type_name(TokenCursor& cursor) {
  if (cursor.peek().kind != TokenKind::word) throw Unclear();
  std::string type = lowered(cursor.take().text);
  if (type == "double") cursor.accept("precision");
  if (type == "long") {
    if (cursor.accept("varbinary")) return "mediumblob";
    if (!cursor.accept("varchar")) cursor.accept_all({"char", "varying"});
  }
  if (usual_name(type) == "char" && cursor.accept_any({"varying", "varchar"})) return "varchar";
  return type;
}

void retype(Column& column, std::string_view type) {
  column.type = type;
  column.family = family_of_type(column.type);
}

std::int64_t bytes_per_character(std::string_view charset) {
  if (charset == "utf8" || charset == "utf8mb3" || charset == "ujis") return 3;
  if (has(std::array{"gbk", "gb2312", "big5", "sjis", "cp932", "euckr", "ucs2"}, charset)) return 2;
  return charset.empty() || charset.starts_with("utf") || charset == "gb18030" ? 4 : 1;
}

struct LargeType {
  std::string_view text;
  std::string_view blob;
  std::int64_t bytes;
};

constexpr std::array<LargeType, 4> large_types{{{"tinytext", "tinyblob", 0xFF},
                                                {"text", "blob", 0xFFFF},
                                                {"mediumtext", "mediumblob", 0xFFFFFF},
                                                {"longtext", "longblob", 0xFFFFFFFF}}};

const LargeType& large_type_for(std::int64_t bytes) {
  const auto* found = std::ranges::lower_bound(large_types, bytes, {}, &LargeType::bytes);
  return found == large_types.end() ? large_types.back() : *found;
}

void collate(Column& column, const Collation& collation, const DdlSession& session) {
  const std::string& name = collation.name;
  column.charset = collation.charset.empty() ? name.substr(0, name.find('_')) : collation.charset;
  column.case_sensitive = collation.binary || name.ends_with("_bin") || name.ends_with("_cs");
  column.accent_sensitive = column.case_sensitive || contains(name, "_as_");
  const bool is_0900_by_default = name.empty() && !collation.binary && session.known_server &&
                                  session.server().is_mysql_from(80000) &&
                                  (column.charset.empty() || column.charset == "utf8mb4");
  column.pads = !is_0900_by_default && !contains(name, "_0900_") && !contains(name, "_nopad_");
  if (column.charset == "binary" && column.family == TypeFamily::text)
    retype(column, replace_all(replace_all(column.type, "char", "binary"), "text", "blob"));
}

}  // namespace

bool read_collation(TokenCursor& cursor, Collation& collation) {
  if (cursor.accept("collate")) {
    collation.name = cursor.setting();
    if (collation.name == "default") collation.name.clear();
    return true;
  }
  if (!cursor.accept("charset") && !cursor.accept_all({"character", "set"}) &&
      !cursor.accept_all({"char", "set"}))
    return false;
  collation.charset = cursor.setting();
  if (collation.charset == "default") collation.charset.clear();
  return true;
}

TypedColumn read_type(TokenCursor& cursor) {
  const bool national = cursor.accept("national") || cursor.peek().is_any({"nchar", "nvarchar"});
  const std::string type = read_type_name(cursor);
  TypedColumn typed{.column = make_column("", type),
                    .collation = {.charset = national ? "utf8mb3" : ""},
                    .serial = type == "serial"};
  Column& column = typed.column;
  column.is_unsigned = typed.serial;
  if (type.starts_with("bool")) column.sizes = {1};
  for (const Token& argument : cursor.parenthesis()) {
    if (const auto size = to_number<int>(argument.text)) column.sizes.push_back(*size);
    if (argument.kind == TokenKind::string) column.members.push_back(argument.unquoted());
  }
  if (column.type == "float" && column.sizes.size() == 1) {  // It is a number of bits.
    if (column.sizes[0] > 24) retype(column, "double");
    column.sizes.clear();
  }
  for (;;) {
    if (cursor.accept_any({"unsigned", "zerofill"})) {
      column.is_unsigned = true;
    } else if (cursor.accept("binary")) {
      typed.collation.binary = true;
    } else if (cursor.accept("ascii")) {
      typed.collation.charset = "latin1";
    } else if (!cursor.accept("signed") && !read_collation(cursor, typed.collation)) {
      return typed;
    }
  }
}

Column settled(TypedColumn typed, const Collation& inherited, const DdlSession& session) {
  Column column = std::move(typed.column);
  Collation collation = typed.collation.empty() ? inherited : typed.collation;
  collation.binary = typed.collation.binary;
  if (column.family == TypeFamily::json && session.server().mariadb) {
    retype(column, "longtext");
    collation = {.name = "utf8mb4_bin"};
  }
  collate(column, collation, session);
  if ((column.type == "text" || column.type == "blob") && column.size(0, 0) > 0) {
    const bool is_text = column.type == "text";
    const LargeType& large =
        large_type_for(column.sizes[0] * (is_text ? bytes_per_character(column.charset) : 1));
    retype(column, is_text ? large.text : large.blob);
    column.sizes.clear();
  }
  return column;
}

void convert(Column& column, const Collation& collation, const DdlSession& session) {
  if (column.family == TypeFamily::binary) return;
  const std::int64_t width = bytes_per_character(column.charset);
  collate(column, collation, session);
  const auto* large = std::ranges::find(large_types, column.type, &LargeType::text);
  if (large != large_types.end())
    retype(column, large_type_for(large->bytes / width * bytes_per_character(column.charset)).text);
}

int longest_prefix(const Column& column) {
  const int bytes = column.type.starts_with("tiny") ? 255 : 3072;
  return column.family == TypeFamily::text
             ? static_cast<int>(bytes / bytes_per_character(column.charset))
             : bytes;
}

void read_default(TokenCursor& cursor, Column& column) {
  column.has_default = !cursor.peek().is("null");
  column.default_value.reset();
  cursor.accept("+");
  Tokens rest = cursor.rest();
  const auto value = take_value(rest);
  if (!value) {  // An expression, or a function such as NOW(6).
    if (!cursor.peek().is("(")) cursor.skip(1);
    cursor.parenthesis();
    return;
  }
  if (value->kind == Value::Kind::number || value->kind == Value::Kind::string)
    column.default_value = value->text;
  cursor = TokenCursor(rest);
}

}  // namespace ddl

Column make_column(std::string name, std::string_view type, std::vector<int> sizes) {
  type = ddl::usual_name(type);
  return {.name = std::move(name),
          .type = std::string(type),
          .family = ddl::family_of_type(type),
          .sizes = std::move(sizes)};
}

}  // namespace unknot::sql
