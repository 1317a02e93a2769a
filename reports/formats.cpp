#include "reports/formats.hpp"

#include <fmt/core.h>

#include <array>

#include "model/text.hpp"
#include "reports/renderers.hpp"

namespace unknot::reports {
namespace {

/// C0 and C1 controls, the marks that make a terminal reorder text, and what XML forbids.
bool is_control(std::string_view character) {
  if (character.size() == 1) return character[0] < ' ' || character[0] == 0x7F;
  return character < "\xc2\xa0" || (character >= "\xe2\x80\xaa" && character <= "\xe2\x80\xae") ||
         (character >= "\xe2\x81\xa6" && character <= "\xe2\x81\xa9") ||
         character == "\xef\xbf\xbe" || character == "\xef\xbf\xbf";
}

std::string analysis_as_ndjson(const Analysis& analysis, const Style& style) {
  std::string text;
  for (const LockWait& wait : analysis.lock_waits)
    text += style.with_waits ? lock_wait_as_ndjson(wait, style) : "";
  return text;
}

std::string page_as_text(std::string_view /*id*/, std::string_view text) {
  return std::string(text);
}

}  // namespace

std::span<const Format> formats() {
  static constexpr auto table = std::to_array<Format>({
      {.name = "text",
       .deadlock = deadlock_as_text,
       .analysis = analysis_as_text,
       .proof = proof_as_text,
       .lint = lint_as_text,
       .plan = plan_as_text,
       .locks = locks_as_text,
       .page = page_as_text,
       .lock_wait = lock_wait_as_text,
       .live = true},
      {.name = "json",
       .deadlock = deadlock_as_json,
       .analysis = analysis_as_json,
       .proof = proof_as_json,
       .lint = lint_as_json,
       .plan = plan_as_json,
       .locks = locks_as_json,
       .page = page_as_json},
      {.name = "html",
       .analysis = analysis_as_html,
       .proof = proof_as_html,
       .lint = lint_as_html,
       .plan = plan_as_html,
       .for_browsing = true},
      {.name = "markdown",
       .analysis = analysis_as_markdown,
       .proof = proof_as_markdown,
       .lint = lint_as_markdown,
       .plan = plan_as_markdown,
       .page = page_as_text},
      {.name = "junit",
       .analysis = analysis_as_junit,
       .proof = proof_as_junit,
       .lint = lint_as_junit},
      {.name = "sarif", .analysis = analysis_as_sarif, .lint = lint_as_sarif},
      {.name = "ndjson",
       .deadlock = deadlock_as_ndjson,
       .analysis = analysis_as_ndjson,
       .lint = lint_as_ndjson,
       .lock_wait = lock_wait_as_ndjson,
       .live = true,
       .shows_victims = false},
      {.name = "tsv",
       .deadlock = deadlock_as_tsv,
       .analysis = analysis_as_tsv,
       .lock_wait = lock_wait_as_tsv,
       .live = true,
       .shows_victims = false},
      {.name = "dot", .analysis = analysis_as_dot, .shows_victims = false},
  });

  return table;
}

std::string warning_line(const Warning& warning) {
  const std::string place = warning.source.file.empty() ? "" : to_string(warning.source) + ": ";
  return printable(fmt::format("warning: {}{}", place, warning.message())) + "\n";
}

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::size_t length = utf8_length(text);
    const std::string_view character = text.substr(0, std::max<std::size_t>(length, 1));
    if (is_space(character[0])) {
      result += ' ';
    } else if (length == 0 || is_control(character)) {
      for (const char byte : character) result += "\\x" + to_hex({&byte, 1});
    } else {
      result += character;
    }
    text.remove_prefix(character.size());
  }
  return result;
}

}  // namespace unknot::reports
