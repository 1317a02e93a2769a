#include "reports/html/blocks.hpp"

#include "model/text.hpp"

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

Html code_block(std::string_view code) {
  return code.empty() ? Html() : tag("div.code", tag("pre.copy", code));
}

Html copyable(std::string_view id) {
  return tag("code.copy", id);
}

Html diff_block(std::string_view diff, std::string_view sql) {
  if (diff.empty()) return {};
  Html lines;
  for (const std::string_view line : split(diff, '\n')) {
    const std::string_view unless_added = line.starts_with('-') ? "del" : "span";
    lines += tag(line.starts_with('+') ? "ins" : unless_added, line);
  }
  return tag("div.code", sql.empty()
                             ? tag("pre.diff", lines)
                             : tag("pre.diff.copy", lines, {{"data-text", std::string(sql)}}));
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
