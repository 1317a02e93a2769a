#include "workload/comments.hpp"

#include <array>
#include <functional>
#include <ranges>

#include "sql/token.hpp"

namespace unknot::workload {
namespace {

/// The best is first.
constexpr std::array<std::string_view, 7> tag_names{
    "traceparent", "traceid", "requestid", "xrequestid", "correlationid", "jobid", "jid"};

bool is_id_character(char c) {
  return is_letter(c) || is_digit(c) || c == '-' || c == '_' || c == '.';
}

/// The rank of `name='value'` or `name:value` among the tags, and its value.
std::pair<std::size_t, std::string_view> read_tag(std::string_view tag) {
  const std::size_t colon = std::min(tag.find_first_of("=:"), tag.size());
  std::string name = lowered(tag.substr(0, colon));
  std::erase_if(name, std::not_fn(is_letter));
  std::string_view value = trim(tag.substr(std::min(colon + 1, tag.size())));
  if (value.starts_with('\'') || value.starts_with('"')) value.remove_prefix(1);
  value = {value.begin(), std::ranges::find_if_not(value, is_id_character)};
  if (name == "traceparent") {  // version-trace-span-flags
    const std::vector<std::string_view> parts = split(value, '-');
    value = parts.size() == 4 ? parts[1] : "";
  }
  const auto rank =
      static_cast<std::size_t>(std::ranges::find(tag_names, name) - tag_names.begin());
  return {value.empty() ? tag_names.size() : rank, value};
}

}  // namespace

std::string trace_in_comments(std::string_view statement) {
  if (!contains(statement, "/*")) return "";
  std::pair<std::size_t, std::string_view> best{tag_names.size(), ""};
  sql::Tokenizer tokenizer(statement);
  for (sql::Token token; tokenizer.next(token);) {
    // One that the server cut short may have half an id.
    if (token.kind != sql::TokenKind::comment || !token.text.ends_with("*/")) continue;
    for (const std::string_view tag : split(token.text, ',')) best = std::min(best, read_tag(tag));
  }
  return std::string(best.second);
}

std::string trace_in_comments(const std::vector<AppStatement>& statements) {
  for (const AppStatement& statement : std::views::reverse(statements)) {
    if (std::string trace = trace_in_comments(statement.sql); !trace.empty()) return trace;
  }
  return "";
}

}  // namespace unknot::workload
