#include "reports/html/markup.hpp"

#include <fmt/core.h>

#include <array>

#include "model/text.hpp"
#include "reports/phrases.hpp"

namespace unknot::reports::html {
namespace {

constexpr auto assets = std::to_array<std::pair<std::string_view, std::string_view>>({
#include "assets.inc"
});

Html asset(std::string_view name) {
  return Html::trusted(
      std::ranges::find(assets, name, [](const auto& entry) { return entry.first; })->second);
}

}  // namespace

Html::Html(std::string_view text) : markup_(escape_markup(text)) {}

Html Html::trusted(std::string_view markup) {
  Html html;
  html.markup_ = markup;
  return html;
}

Html& Html::operator+=(const Html& more) {
  markup_ += more.markup_;
  return *this;
}

Html tag(std::string_view name, const Html& content, Attributes attributes) {
  const std::size_t dot = name.find('.');
  std::string markup = fmt::format("<{}", name.substr(0, dot));
  if (dot != std::string_view::npos)
    markup += fmt::format(" class=\"{}\"", replace_all(name.substr(dot + 1), ".", " "));
  for (const auto& [key, value] : attributes)
    markup += fmt::format(" {}=\"{}\"", key, escape_markup(value));
  return Html::trusted(fmt::format("{}>{}</{}>", markup, content.str(), name.substr(0, dot)));
}

Html sentence(std::string_view text) {
  Html html;
  for (const auto& [piece, is_name] : pieces_of(text)) html += is_name ? tag("code", piece) : piece;
  return html;
}

std::string document(std::string_view title, const Html& body) {
  constexpr std::string_view head = R"(<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<link rel="icon" href="data:,">
)";
  const Html page =
      tag("head", Html::trusted(head) + tag("title", title) + tag("style", asset("style"))) +
      tag("body", tag("main", body) + tag("script", asset("script")));
  return "<!DOCTYPE html>\n" + tag("html", page, {{"lang", "en"}}).str() + "\n";
}

}  // namespace unknot::reports::html
