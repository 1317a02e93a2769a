#include "sql/confine.hpp"

#include <fmt/core.h>

#include "model/text.hpp"
#include "model/time.hpp"
#include "sql/statement.hpp"

namespace unknot::sql {
namespace {

/// What may come before a parenthesis: keywords, and functions that only compute.
bool may_open_parenthesis(const Token& token) {
  static const std::vector<std::string_view> allowed = split(
      "abs adddate all and any as avg between bin_to_uuid binary by case cast ceil ceiling char "
      "char_length coalesce concat concat_ws convert count curdate current_date current_time "
      "current_timestamp curtime date date_add date_format date_sub datediff datetime day decimal "
      "distinct div else exists field find_in_set floor from from_unixtime greatest group_concat "
      "having hex hour if ifnull in index instr interval isnull join json_array json_contains "
      "json_extract json_object json_remove json_set json_unquote key last_insert_id least left "
      "length like locate lower lpad ltrim max md5 min minute mod month not now nullif on or over "
      "pow power rand replace right round row row_count row_number rpad rtrim select sha1 sha2 "
      "sign "
      "str_to_date subdate substr substring substring_index sum sysdate then timestamp "
      "timestampadd timestampdiff trim truncate unhex union unix_timestamp upper using "
      "utc_timestamp uuid uuid_to_bin value values when where xor year",
      ' ');
  return token.kind == TokenKind::word && has(allowed, lowered(token.text));
}

/// p6spy prints a time as '2025-03-04T10:15:02.000+0800', which servers reject.
Value in_server_spelling(Value value) {
  const auto time = parse_timestamp(value.text);
  if (value.kind == Value::Kind::string && time && time->zone && contains(value.text, "T")) {
    value.text = format_time(time->wall, time->wall % std::chrono::seconds(1) == Micros{} ? 0 : 3);
  }
  return value;
}

bool qualifies(Tokens tokens, const Token& name) {
  const auto is_qualifier = [&](const Token& a, const Token& b) {
    return b.is(".") && a.text == name.text;
  };
  return std::ranges::adjacent_find(tokens, is_qualifier) != tokens.end();
}

class Confiner {
 public:
  Confiner(const Statement& statement, const std::string& database,
           const std::vector<std::string>& tables)
      : statement_(statement), database_(database), tables_(tables) {}

  std::string rewrite(Tokens tokens) {
    alias_prefix_ = fmt::format("unknot{:016x}_", stable_hash(text_of(tokens)));
    // The aliases of derived tables: `(SELECT ...) b`.
    for (std::size_t at = 0; at + 1 < tokens.size(); ++at) {
      const Tokens rest = after(tokens, at + (tokens[at + 1].is("as") ? 2 : 1));
      if (tokens[at].is(")") && !rest.empty() && rest[0].is_name() && qualifies(tokens, rest[0]))
        derived_.push_back(lowered(rest[0].unquoted()));
    }
    while (!tokens.empty()) {
      const std::string piece = tokens[0].is_name() ? take_name(tokens) : take_other(tokens);
      // A space before its parenthesis would turn a built-in function into a stored one.
      if (!result_.empty() && piece != "(") result_ += ' ';
      result_ += piece;
    }
    return result_;
  }

 private:
  [[nodiscard]] const std::string* test_table(std::string_view name) const {
    const auto found = std::ranges::find_if(
        tables_, [&](const std::string& table) { return equal_ignoring_case(table, name); });
    return found == tables_.end() ? nullptr : &*found;
  }

  [[nodiscard]] bool is_alias(std::string_view name) const {
    const auto has_it = [&](const TableRef& table) {
      return equal_ignoring_case(table.alias, name);
    };
    return test_table(name) == nullptr &&
           (has(derived_, lowered(name)) || std::ranges::any_of(statement_.tables, has_it));
  }

  [[nodiscard]] bool names_table(std::string_view schema, std::string_view name) const {
    return std::ranges::any_of(statement_.tables, [&](const TableRef& table) {
      return table.schema == schema && table.name == name;
    });
  }

  [[nodiscard]] std::string renamed(std::string_view alias) const {
    return quote_name(alias_prefix_ + lowered(alias));
  }

  [[nodiscard]] std::string plain_name(const Token& token, bool opens) const {
    const std::string name = token.unquoted();
    if (token.is_any({"outfile", "dumpfile", "procedure"})) {
      throw Refused(fmt::format("{} reaches outside the test schema", name));
    }
    // Only INSERT's own target may be followed by a parenthesis; elsewhere that is a call.
    const bool is_target = statement_.inserts() && !seen_table_;
    const std::string* table = names_table("", name) ? test_table(name) : nullptr;
    if (opens && !may_open_parenthesis(token) && (table == nullptr || !is_target)) {
      throw Refused(fmt::format("{}() is not among the functions known to be harmless", name));
    }
    if (table != nullptr) return quote_name(*table);
    if (is_alias(name) && !opens) return renamed(name);
    return token.kind == TokenKind::word ? name : quote_name(name);
  }

  [[nodiscard]] std::string qualified_name(Tokens dotted, bool opens) const {
    const std::string qualifier = dotted[dotted.size() - 3].unquoted();
    const std::string name = dotted.back().unquoted();
    const std::string last = dotted.back().is("*") ? "*" : quote_name(name);
    const std::string* as_table = names_table(qualifier, name) ? test_table(name) : nullptr;
    if (as_table != nullptr && (!opens || (statement_.inserts() && !seen_table_))) {
      return quote_name(*as_table);
    }
    if (const std::string* table = test_table(qualifier); table != nullptr && !opens) {
      return fmt::format("{}.{}.{}", quote_name(database_), quote_name(*table), last);
    }
    if (is_alias(qualifier) && !opens) return renamed(qualifier) + "." + last;
    throw Refused(fmt::format("{} is not in the test schema", text_of(dotted)));
  }

  std::string take_name(Tokens& tokens) {
    std::size_t size = 1;
    while (size + 1 < tokens.size() && tokens[size].is(".") &&
           (tokens[size + 1].is_name() || tokens[size + 1].is("*"))) {
      size += 2;
    }
    const Tokens dotted = tokens.first(size);
    tokens = tokens.subspan(size);
    const bool opens = !tokens.empty() && tokens[0].is("(");
    std::string name = size == 1 ? plain_name(dotted[0], opens) : qualified_name(dotted, opens);
    seen_table_ |= name.starts_with('`');
    return name;
  }

  static std::string take_other(Tokens& tokens) {
    const Token& token = tokens[0];
    tokens = tokens.subspan(1);
    if (token.kind == TokenKind::placeholder) throw Refused("a value was logged as ?");
    if (token.kind == TokenKind::variable) {
      if (token.text.size() < 2 || token.text[1] == '@') throw Refused("it uses a system variable");
      return std::string(token.text);
    }
    if (token.kind == TokenKind::symbol) {
      if (token.text.find_first_not_of("()=<>!+-*/%,|&^~") != std::string_view::npos) {
        throw Refused(token.is(";") ? "it holds a second statement"
                                    : fmt::format("'{}' is not plain SQL", token.text));
      }
      return std::string(token.text);
    }
    const Value value = value_of({&token, 1});
    if (value.kind == Value::Kind::binary && !std::ranges::all_of(value.text.substr(2), is_hex)) {
      throw Refused("a hexadecimal literal is malformed");
    }
    return to_sql(in_server_spelling(value));
  }

  const Statement& statement_;
  const std::string& database_;
  const std::vector<std::string>& tables_;
  std::vector<std::string> derived_;
  std::string alias_prefix_;
  std::string result_;
  bool seen_table_ = false;
};

}  // namespace

std::string confine(std::string_view text, const std::string& database,
                    const std::vector<std::string>& tables) {
  std::vector<Token> tokens = tokenize(text);  // Comments go, and executable ones with them.
  if (!tokens.empty() && tokens.back().is(";")) tokens.pop_back();
  const Statement statement = parse_statement(text);
  if (statement.verb == Verb::other) {
    throw Refused("only SELECT, INSERT, REPLACE, UPDATE and DELETE are replayed");
  }
  if (tokens.back().unclosed) throw Refused("it is cut short");
  return Confiner(statement, database, tables).rewrite(tokens);
}

}  // namespace unknot::sql
