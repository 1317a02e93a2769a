#include "reports/formats.hpp"

#include <fmt/core.h>

#include <array>

#include "model/text.hpp"
#include "reports/json_writer.hpp"
#include "reports/renderers.hpp"

namespace unknot::reports {
namespace {

/// C0 and C1 controls, and the marks that make a terminal reorder text.
bool is_control(std::string_view character) {
  if (character.size() == 1) return character[0] < ' ' || character[0] == 0x7F;
  return character < "\xc2\xa0" || (character >= "\xe2\x80\xaa" && character <= "\xe2\x80\xae") ||
         (character >= "\xe2\x81\xa6" && character <= "\xe2\x81\xa9");
}

std::string page_as_text(std::string_view /*id*/, std::string_view text) {
  return std::string(text);
}

std::string page_as_json(std::string_view id, std::string_view text) {
  JsonWriter json;
  json.object([&] {
    json.field("schema_version", 1);
    json.text_or_null("id", id);
    json.field("text", text);
  });
  return json.finish();
}

}  // namespace

std::span<const Format> formats() {
  static constexpr std::array table{
      Format{"text", analysis_as_text, proof_as_text, page_as_text},
      Format{"json", analysis_as_json, proof_as_json, page_as_json},
  };
  return table;
}

std::string warning_line(const Warning& warning) {
  const std::string place = warning.source.file.empty() ? "" : to_string(warning.source) + ": ";
  return printable(fmt::format("warning: {}{}", place, warning.text)) + "\n";
}

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::size_t length = utf8_length(text);
    const std::string_view character = text.substr(0, std::max<std::size_t>(length, 1));
    if (is_space(character[0])) {
      result += ' ';
    } else if (length == 0 || is_control(character)) {
      result += "\\x" + to_hex(character);
    } else {
      result += character;
    }
    text.remove_prefix(character.size());
  }
  return result;
}

}  // namespace unknot::reports
