#include "parsers/applog/p6spy_format.hpp"

#include <fmt/core.h>

#include <map>

#include "model/errors.hpp"
#include "model/text.hpp"

namespace unknot::parsers {
namespace {

/// Text that ends the format takes all there is; elsewhere it takes as little as it can.
std::string pattern_for(std::string_view placeholder, bool last) {
  static const std::map<std::string_view, std::string_view> fixed{
      {"currentTime", R"((?:(?<time>%{time}|\d{13})|\d[\d:./ -]*?))"},
      {"executionTime", R"((?<![\d.:])(?<elapsed>\d+))"},
      {"category", "(?<category>%{category})"},
      {"connectionId", R"((?<connection>-?\d+))"},
      {"url", R"(\S*?)"}};
  if (const auto found = fixed.find(placeholder); found != fixed.end())
    return std::string(found->second);
  const bool one_line = placeholder.ends_with("SingleLine");
  const std::string_view text = placeholder.substr(0, placeholder.find("SingleLine"));
  if (text != "sql" && text != "effectiveSql") {
    throw InputError(fmt::format("--p6spy-format: p6spy has no placeholder %({})", placeholder));
  }
  const std::string_view greedy = one_line ? ".*" : "%{sql}";
  const std::string_view lazy = one_line ? ".*?" : "(?s:.*?)";
  return fmt::format(R"((?<{}>(?:%{{verb}}{})?))", text == "sql" ? "sql" : "prepared",
                     last ? greedy : lazy);
}

/// Appenders and editors trim spaces, so none is required.
std::string pattern_for_text(std::string_view text) {
  return replace_all(replace_all(regex_literal(text), " ", " *"), "\n", "\\s*");
}

std::string pattern_for_format(std::string_view format) {
  static const Regex placeholder(R"(%\((?<name>\w+)\))");
  std::string pattern;
  std::size_t at = 0;
  for (auto match = placeholder.search(format); match; match = placeholder.search(format, at)) {
    pattern += pattern_for_text(format.substr(at, match->begin - at));
    at = match->end;
    pattern += pattern_for((*match)["name"], at == format.size());
  }
  return pattern + pattern_for_text(format.substr(at));
}

void append_utf8(std::string& text, unsigned code) {
  if (code < 0x80) {
    text += static_cast<char>(code);
    return;
  }
  if (code >= 0x800) text += static_cast<char>(0xE0U | (code >> 12U));
  text += static_cast<char>((code >= 0x800 ? 0x80U : 0xC0U) | ((code >> 6U) & 0x3FU));
  text += static_cast<char>(0x80U | (code & 0x3FU));
}

std::string without_java_escapes(std::string_view value) {
  std::string text;
  for (std::size_t at = 0; at < value.size(); ++at) {
    if (value[at] != '\\' || at + 1 == value.size()) {
      text += value[at];
      continue;
    }
    const char code = value[++at];
    const std::string unit = code == 'u' ? from_hex(value.substr(at + 1, 4)) : "";
    if (unit.size() == 2) {
      append_utf8(
          text, (static_cast<unsigned char>(unit[0]) * 256U) + static_cast<unsigned char>(unit[1]));
      at += 4;
    } else if (code == 'n' || code == 't') {
      text += code == 'n' ? '\n' : '\t';
    } else if (code != 'r') {
      text += code;
    }
  }
  return text;
}

}  // namespace

Rules rules_for_p6spy_format(std::string_view format) {
  if (!contains(format, "%(sql") && !contains(format, "%(effectiveSql")) {
    throw InputError("--p6spy-format: the format has no %(sql) or %(sqlSingleLine)");
  }
  const std::string text(trim(without_java_escapes(format)));
  const auto rule = [](RuleKind kind, const std::string& pattern) {
    return Rule{.kind = kind,
                .name = "p6spy-format",
                .pattern = compile_pattern(pattern),
                .names_digits = names_digits(pattern)};
  };
  Rules rules{rule(RuleKind::sql, pattern_for_format(text) + "(?m: *$)")};
  // In a bare spy.log the format is all that starts a record. The SQL itself cannot serve.
  if (!text.starts_with("%(sql") && !text.starts_with("%(effectiveSql")) {
    const std::string first_line = pattern_for_format(text.substr(0, text.find('\n')));
    rules.push_back(rule(RuleKind::layout, "^(?=\\s*" + first_line + ")"));
  }
  return rules;
}

std::optional<std::string> p6spy_format_in(std::string_view properties) {
  static const Regex continuation(R"(\\\n[ \t]*)");
  static const Regex setting(
      R"((?m)^[ \t]*[\w.-]*(?:customLogMessageFormat|log-format)[ \t]*[=:][ \t]*(?<format>.+))");
  const std::string text = continuation.erase_all(properties);
  const auto match = setting.search(text);
  if (!match) return std::nullopt;
  return std::string((*match)["format"]);
}

}  // namespace unknot::parsers
