#include "parsers/envelope/client_output.hpp"

#include <array>

#include "model/text.hpp"
#include "parsers/regex.hpp"

namespace unknot::parsers {
namespace {

std::string without_entities(std::string_view line) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 6> entities{{{"&lt;", "<"},
                                                                                   {"&gt;", ">"},
                                                                                   {"&quot;", "\""},
                                                                                   {"&#39;", "'"},
                                                                                   {"&apos;", "'"},
                                                                                   {"&amp;", "&"}}};
  std::string text(line);
  for (const auto& [entity, character] : entities) text = replace_all(text, entity, character);
  return text;
}

bool is_escaped_status(std::string_view line) {
  // Not where the phrase is inside a statement's string: that is someone's data.
  static const Regex heading(R"((?i:\b(?:insert|replace|update)\b[^']*+'.*+(*SKIP)(*FAIL))|)"
                             R"((?:MONITOR OUTPUT|DETECTED DEADLOCK|\) TRANSACTION:)(?:\\r)?\\n)");
  return contains(line, "\\n") && heading.found_in(line);
}

}  // namespace

std::string without_backslashes(std::string_view line) {
  std::string text;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line[at] != '\\' || at + 1 == line.size()) {
      text += line[at];
      continue;
    }
    switch (line[++at]) {
      case 'n': text += '\n'; break;
      case 'r': text += '\r'; break;
      case 't': text += '\t'; break;
      case '0': text += '\0'; break;
      default: text += line[at];
    }
  }
  return text;
}

bool ClientOutput::may_start_in(std::string_view lines) {
  return contains(lines, "\\n") ||
         (contains(lines, "<") && (contains(lines, "<field ") || contains(lines, "<TD>")));
}

std::optional<std::string> ClientOutput::decode(std::string_view line) {
  static const Regex opening(R"((?:<field name="Status"[^>]*>|<TD>InnoDB</TD><TD></TD><TD>))");
  static const Regex closing("</field>|</TD>");
  static const Regex insert(R"(^INSERT INTO .{1,100} VALUES ?\('InnoDB', ?'', ?'(?!.*\\n))");
  if (const auto match = line.starts_with("INSERT INTO ") ? insert.search(line) : std::nullopt) {
    in_string_ = true;
    line.remove_prefix(match->end);
  }
  if (in_string_) {
    std::string text = replace_all(line, "''", "'");
    in_string_ = !line.ends_with("');") || line.ends_with("'');");
    return in_string_ ? text : text.substr(0, text.size() - 3);
  }
  if (!in_markup_ && contains(line, "<")) {
    if (const auto match = opening.search(line)) {
      in_markup_ = true;
      line.remove_prefix(match->end);
    }
  }
  if (in_markup_) {
    const auto match = closing.search(line);
    in_markup_ = !match;
    return without_entities(match ? line.substr(0, match->begin) : line);
  }
  if (is_escaped_status(line)) return without_backslashes(line);
  return std::nullopt;
}

}  // namespace unknot::parsers
