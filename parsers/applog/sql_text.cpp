#include "parsers/applog/sql_text.hpp"

#include "model/text.hpp"
#include "parsers/regex.hpp"
#include "sql/token.hpp"

namespace unknot::parsers {
namespace {

std::string_view without_terminator(std::string_view text) {
  text = trim(text);
  return text.ends_with(';') ? trim(text.substr(0, text.size() - 1)) : text;
}

std::string literal_for(std::string_view value, std::string_view type) {
  static const Regex bare(
      "^(?:Long|Integer|Short|Byte|Double|Float|BigDecimal|BigInteger|Boolean)$");
  if (type.empty()) return "NULL";
  if (type == "byte[]" || type.ends_with("Stream") || type.ends_with("Reader")) return "?";
  return bare.found_in(type) ? std::string(value) : sql::quote_string(value);
}

}  // namespace

LoggedSql split_prepared(std::string_view both) {
  std::size_t bar = both.find('|');
  std::size_t line_end = both.find('\n');
  for (auto at = std::min(bar, line_end); at != std::string_view::npos;
       at = std::min(bar, line_end)) {
    (at == bar ? bar : line_end) = both.find(both[at], at + 1);

    const std::string_view prepared = trim(both.substr(0, at));
    const std::string_view filled = trim(both.substr(at + 1));
    // The two agree up to the first value.
    if (filled.starts_with(prepared.substr(0, prepared.find('?')))) return {prepared, filled};
  }
  return {.filled = both};
}

std::string from_p6spy(const LoggedSql& logged) {
  const std::string_view text =
      without_terminator(logged.filled.empty() ? logged.prepared : logged.filled);
  if (!contains(text, "\\") || contains(logged.prepared, "\\"))
    return std::string(text);  // The programmer's own escapes.
  return replace_all(text, "\\", "\\\\");
}

std::string from_mybatis(std::string_view prepared, std::string_view parameters) {
  static const Regex parameter(
      R"(\G(?:null|(?<value>.*?)\((?<type>[A-Z]\w*|byte\[\])\))(?:, |\s*$))");
  std::string text;
  std::size_t copied = 0;
  std::size_t read = 0;
  for (const sql::Token& token : sql::tokenize(prepared)) {
    if (token.kind != sql::TokenKind::placeholder) continue;
    const auto match = parameter.search(parameters, read);
    if (!match) break;
    read = match->end;
    const auto at = static_cast<std::size_t>(token.text.begin() - prepared.begin());
    text.append(prepared.substr(copied, at - copied))
        .append(literal_for((*match)["value"], (*match)["type"]));
    copied = at + 1;
  }
  return text.append(prepared.substr(copied));
}

}  // namespace unknot::parsers
