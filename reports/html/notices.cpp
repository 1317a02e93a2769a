#include "reports/html/notices.hpp"

#include <fmt/core.h>

#include "model/text.hpp"
#include "reports/html/blocks.hpp"

namespace unknot::reports::html {

constexpr std::size_t max_warnings = 20;

Html redaction_banner() {
  return tag(
      "aside.banner",
      tag("b", "This page is redacted. ") +
          "Values, users, hosts and message ids are replaced by stand-ins, such as 'value-3' "
          "and 9000003, and SQL comments are left out. One value always has the same "
          "stand-in. Trace ids, and the names of databases, tables, columns and files, are real.");
}

Html warnings_of(const std::vector<Warning>& warnings, const Style& style) {
  Html items;
  for (const Warning& warning : std::span(warnings).first(std::min(max_warnings, warnings.size())))
    items += tag("li", badge("warning", "inferred") + sentence(warning.message()) + " " +
                           tag("span.source", cite(warning.source, style)));
  if (warnings.size() > max_warnings)
    items += tag("li.faint", fmt::format("and {} more", warnings.size() - max_warnings));
  return items;
}

Html footer_of(const Style& style) {
  TextRow files;
  for (const std::string_view file :
       std::span(style.inputs).first(std::min(max_warnings, style.inputs.size())))
    files.push_back(cite(Source{file}, style));
  if (files.size() < style.inputs.size())
    files.push_back(fmt::format("{} more", style.inputs.size() - files.size()));
  return tag("p.faint", fmt::format("unknot {}{}{}", style.version, files.empty() ? "" : ", from ",
                                    listed(files)));
}

}  // namespace unknot::reports::html
