#pragma once

// The small parts that the page is built of. Each is empty if its content is.

#include "reports/html/markup.hpp"
#include "reports/phrases.hpp"

namespace unknot::reports::html {

constexpr std::size_t max_statement_shown = 3100;

Html titled(std::string_view title, const Html& content);
Html folded(std::string_view title, const Html& content);
Html list_of(const Html& items);

Html claim_item(const Claim& claim, const Style& style);
Html items_of(const TextRow& lines);

/// The script gives it a button that copies it.
Html code_block(std::string_view code);
Html copyable(std::string_view id);

/// Its button copies `sql`, which can be run; without that, the whole of `diff`.
Html diff_block(std::string_view diff, std::string_view sql);

/// `kind` is a class of the style sheet, or empty.
Html badge(std::string_view text, std::string_view kind = {});
Html novelty_badge(std::optional<bool> in_baseline);

/// For a table of the class "stacks". On a phone each row is a card, and each cell shows its
/// `heading`.
Html cell(std::string_view name, const std::string& heading, const Html& content);
Html headings_of(const TextRow& headings);

}  // namespace unknot::reports::html
