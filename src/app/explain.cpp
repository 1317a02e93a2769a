#include <fmt/core.h>

#include <array>

#include "app/commands.hpp"
#include "app/console.hpp"
#include "io/output.hpp"
#include "model/errors.hpp"
#include "model/text.hpp"
#include "remedy/catalogue.hpp"

namespace unknot::app {
namespace {

constexpr auto manual_pages = std::to_array<std::pair<std::string_view, std::string_view>>({
#include "pages.inc"
});

/// A page starts "# id: summary".
std::string index_of_pages() {
  std::string patterns;
  std::string remedies;
  std::string rules;
  std::string waits;
  for (const auto& [id, text] : manual_pages) {
    const std::string_view title = text.substr(0, text.find('\n'));
    const std::string line = fmt::format("  {:25}{}\n", id, title.substr(title.find(": ") + 2));
    if (contains(text, "\n## In lint\n")) rules += line;
    if (contains(text, "\n## In a report\n")) patterns += line;
    if (contains(text, "\n## In a lock wait\n")) waits += line;
    if (remedy::find_remedy(id) != nullptr) remedies += line;
  }
  return fmt::format(
      "Patterns\n{}\nRules of lint\n{}\nRemedies\n{}\nLock waits\n{}\nRead one with: unknot "
      "explain ID\n",
      patterns, rules, remedies, waits);
}

}  // namespace

std::vector<std::string> page_ids() {
  std::vector<std::string> ids;
  ids.reserve(manual_pages.size());
  for (const auto& page : manual_pages) ids.emplace_back(page.first);
  return ids;
}

bool explain(const Options& options) {
  const std::string& id = options.page;
  const OutputOptions& output = options.output;
  const std::string wanted = replace_all(lowered(id), "-", "_");
  const auto* const page =
      std::ranges::find(manual_pages, wanted, [](const auto& entry) { return entry.first; });
  if (!id.empty() && page == manual_pages.end())
    throw InputError(fmt::format("there is no page '{}'; `unknot explain` lists them", id));
  const std::string text = id.empty() ? index_of_pages() : std::string(page->second);
  io::write_output(output.path, format_named(output.format).page(wanted, text));
  return true;
}

}  // namespace unknot::app
