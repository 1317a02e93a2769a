#include "reports/html/blocks.hpp"

#include "model/text.hpp"
#include "reports/diffs.hpp"

namespace unknot::reports::html {

Html titled(std::string_view title, const Html& content) {
  return content.empty() ? Html() : tag("h3", title) + content;
}

Html folded(std::string_view title, const Html& content) {
  return content.empty() ? Html() : tag("details", tag("summary", title) + content);
}

Html list_of(const Html& items) {
  return items.empty() ? Html() : tag("ul", items);
}

Html claim_item(const Claim& claim, const Style& style) {
  return tag("li", badge(name_of(claim.basis), name_of(claim.basis)) + sentence(claim.text) + " " +
                       tag("span.source", cite(claim.sources, style)));
}

Html items_of(const TextRow& lines) {
  Html items;
  for (const std::string& line : lines) items += tag("li", line);
  return items;
}

Html code_block(std::string_view code) {
  return code.empty() ? Html() : tag("div.code", tag("pre.copy", code));
}

Html copyable(std::string_view id) {
  return tag("code.copy", id);
}

Html diff_block(std::string_view diff, std::string_view sql) {
  if (diff.empty()) return {};
  constexpr std::size_t width = 160;
  Html lines;
  for (const auto& [start, changed, end] : lines_of_diff(diff, width)) {
    const std::string_view unless_added = start.starts_with('-') ? "del" : "span";
    lines += tag(start.starts_with('+') ? "ins" : unless_added,
                 start + (changed.empty() ? Html() : tag("mark", changed)) + end);
  }
  return tag("div.code",
             tag("pre.diff.copy", lines,
                 {{"data-text", std::string(sql.empty() ? diff : sql)},
                  {"data-label", sql.empty() ? "Copy the change" : "Copy the new SQL"}}));
}

Html badge(std::string_view text, std::string_view kind) {
  return tag(concat({"span.badge", kind.empty() ? "" : ".", kind}), text) + " ";
}

Html novelty_badge(std::optional<bool> in_baseline) {
  return in_baseline ? badge(novelty_of(in_baseline), *in_baseline ? "good" : "bad") : Html();
}

Html cell(std::string_view name, const std::string& heading, const Html& content) {
  return tag(name, tag("div", content), {{"data-heading", heading}});
}

Html headings_of(const TextRow& headings) {
  Html cells;
  for (const std::string& heading : headings) cells += tag("th", heading, {{"scope", "col"}});
  return tag("thead", tag("tr", cells));
}

}  // namespace unknot::reports::html
