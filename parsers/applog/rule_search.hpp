#pragma once

#include "io/needles.hpp"
#include "parsers/applog/format.hpp"

namespace unknot::parsers {

/// Tries rules on a text, passing over those that their hints rule out. One pass finds all hints.
class RuleSearch {
 public:
  explicit RuleSearch(const Rules& rules) : rules_(rules) {}

  /// The text for the calls that follow.
  void look_at(std::string_view text);

  /// The rule that finds an event, with its match. The one that starts first wins, so that nothing
  /// inside a statement or a body can pose as one.
  [[nodiscard]] std::pair<const Rule*, std::optional<Match>> first_event() const;

  [[nodiscard]] bool says(RuleKind error, std::size_t from) const;

 private:
  struct Entry {
    const Rule* rule;
    std::size_t start;  ///< Where in the text a match can start.
  };

  void gather_hints();

  const Rules& rules_;
  std::vector<Entry> without_hints_;
  std::vector<Entry> entries_;  ///< The rules that may match the text, in their order.
  std::vector<const Rule*> rule_of_hint_;

  std::optional<io::Needles> hints_;
  std::string_view text_;
};

}  // namespace unknot::parsers
