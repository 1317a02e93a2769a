#include "parsers/applog/sql_text.hpp"

#include <cmath>

#include "model/bytes.hpp"
#include "model/text.hpp"
#include "parsers/regex.hpp"
#include "sql/prepared.hpp"

namespace unknot::parsers {
namespace {

/// Where the line that a `--` or `#` comment was on ended, before p6spy put a space for its line
/// break: at the next line's indent, or else before its keyword.
std::optional<std::size_t> end_of_flattened(std::string_view comment, bool upper_case) {
  static const Regex indent(R"(\S\K {2,}(?=\S))");
  static const Regex keyword(
      R"( (?=(?:WHERE|AND|OR|SET|FROM|VALUES|ORDER BY|LIMIT|JOIN|FOR UPDATE) ))");
  static const Regex any_case(
      R"((?i) (?=(?:where|set|from|values|order by|limit|for update) |(?:and|or) \S+ ?[=<>]))");
  auto match = indent.search(comment, 2);
  if (!match) match = (upper_case ? keyword : any_case).search(comment);
  return match ? std::optional(match->begin) : std::nullopt;
}

std::string with_comments_ended(std::string text) {
  const bool upper_case = !text.empty() && to_lower(text[0]) != text[0];
  sql::Tokenizer tokenizer(text);
  for (sql::Token token; tokenizer.next(token);) {
    if (token.kind != sql::TokenKind::comment || token.text.starts_with("/*")) continue;
    const auto end = end_of_flattened(token.text, upper_case);
    if (!end) break;
    const std::size_t at = static_cast<std::size_t>(token.text.data() - text.data()) + *end;
    text[at] = '\n';
    tokenizer = sql::Tokenizer(std::string_view(text).substr(at));
  }
  return text;
}

}  // namespace

std::string_view without_terminator(std::string_view text) {
  text = trim(text);
  return text.ends_with(';') ? trim(text.substr(0, text.size() - 1)) : text;
}

std::optional<EventKind> ending_in(std::string_view text) {
  const auto control = text.empty() ? std::nullopt : sql::command_in(text);
  if (control && control->command == sql::Command::commit) return EventKind::commit;
  if (control && control->command == sql::Command::rollback) return EventKind::rollback;
  return std::nullopt;
}

Micros from_milliseconds(double milliseconds) {
  constexpr double longest = 1e12;
  return Micros(milliseconds > 0 ? std::llround(std::min(milliseconds, longest) * 1000) : 0);
}

LoggedSql split_prepared(std::string_view both) {
  const auto may_divide = [](auto c) { return (c == '|') | (c == '\n'); };
  for (std::size_t at = find_byte(both, 0, may_divide); at < both.size();
       at = find_byte(both, at + 1, may_divide)) {
    const std::string_view prepared = trim(both.substr(0, at));
    const std::string_view filled = trim(both.substr(at + 1));
    // The two agree up to the first value.
    if (filled.starts_with(prepared.substr(0, prepared.find('?')))) return {prepared, filled};
  }
  return {.filled = both};
}

std::string from_p6spy(const LoggedSql& logged) {
  const std::string_view logged_text =
      without_terminator(logged.filled.empty() ? logged.prepared : logged.filled);
  if (!has_any<'\\', '[', '-', '#'>(logged_text)) return std::string(logged_text);
  std::string text(logged_text);
  // Those that the prepared text has are the programmer's own escapes.
  if (contains(text, "\\") && !contains(logged.prepared, "\\"))
    text = replace_all(text, "\\", "\\\\");
  if (contains(text, "'[binary]'")) text = replace_all(text, "'[binary]'", "?");
  return (contains(text, "-- ") || contains(text, "#")) && !contains(text, "\n")
             ? with_comments_ended(std::move(text))
             : text;
}

}  // namespace unknot::parsers
