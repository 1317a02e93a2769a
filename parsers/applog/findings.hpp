#pragma once

#include "parsers/applog/format.hpp"

namespace unknot::parsers {

/// A stretch of a record's text.
struct Part {
  std::uint32_t start = 0;
  std::uint32_t size = 0;

  /// `inner` is empty, or points into `text`.
  static Part of(std::string_view inner, std::string_view text) {
    if (inner.empty()) return {};
    return {static_cast<std::uint32_t>(inner.data() - text.data()),
            static_cast<std::uint32_t>(inner.size())};
  }

  [[nodiscard]] std::string_view in(std::string_view text) const {
    return text.substr(start, size);
  }
};

/// Who wrote a record.
struct Context {
  Part thread{};
  Part trace{};
};

/// What the rules have found in a record, and where.
struct Findings {
  Part time{};
  Context context{};
  const Rule* rule = nullptr;  ///< The one that gives its event, if any does.
  std::optional<Match> match{};
  bool has_tail = false;  ///< The rule's `tail` has taken the rest of the record.
};

}  // namespace unknot::parsers
