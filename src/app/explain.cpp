#include <fmt/core.h>

#include <array>

#include "app/commands.hpp"
#include "io/output.hpp"
#include "model/errors.hpp"
#include "model/text.hpp"
#include "remedy/catalogue.hpp"

namespace unknot::app {
namespace {

constexpr auto pages = std::to_array<std::pair<std::string_view, std::string_view>>({
#include "pages.inc"
});

/// A page starts "# id: summary".
std::string index_of_pages() {
  std::string patterns;
  std::string remedies;
  for (const auto& [id, text] : pages) {
    const std::string_view title = text.substr(0, text.find('\n'));
    (remedy::find_remedy(id) != nullptr ? remedies : patterns) +=
        fmt::format("  {:18}{}\n", id, title.substr(title.find(": ") + 2));
  }
  return fmt::format("Patterns\n{}\nRemedies\n{}\nRead one with: unknot explain ID\n", patterns,
                     remedies);
}

}  // namespace

bool explain(const std::string& id, const OutputOptions& output) {
  const std::string wanted = replace_all(lowered(id), "-", "_");
  const auto* const page =
      std::ranges::find(pages, wanted, [](const auto& entry) { return entry.first; });
  if (!id.empty() && page == pages.end())
    throw InputError(fmt::format("there is no page '{}'; `unknot explain` lists them", id));
  const std::string text = id.empty() ? index_of_pages() : std::string(page->second);
  io::write_output(output.path, format_named(output.format).page(wanted, text));
  return true;
}

}  // namespace unknot::app
