#include "parsers/applog/rule_search.hpp"

#include <algorithm>

namespace unknot::parsers {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

/// Whether `rest` of the record lies in the rule's tail. Then it is data, whatever it looks like.
bool quotes(const Rule& rule, const Match& match, std::string_view rest) {
  const std::string_view tail = rule.tail ? match[*rule.tail] : "";
  return !tail.empty() && tail.begin() <= rest.begin() && rest.begin() < tail.end();
}

}  // namespace

/// Not before the first text: a survey makes a reader for each block, only to ask it the time.
void RuleSearch::gather_hints() {
  std::vector<std::string> hints;
  for (const Rule& rule : rules_) {
    if (!rule.finds_event() && !rule.finds_error()) continue;
    hints.insert(hints.end(), rule.hints.begin(), rule.hints.end());
    rule_of_hint_.resize(hints.size(), &rule);
    if (rule.hints.empty()) without_hints_.push_back({&rule, 0});
  }
  hints_.emplace(std::move(hints));
}

void RuleSearch::look_at(std::string_view text) {
  if (!hints_) gather_hints();
  text_ = text;
  entries_ = without_hints_;
  hints_->search(text, [this](std::size_t hint, std::size_t offset) {
    const Entry found{rule_of_hint_[hint], offset - std::min(offset, hint_reach)};
    const auto place = std::ranges::lower_bound(entries_, found.rule, {}, &Entry::rule);
    if (place == entries_.end() || place->rule != found.rule) {
      entries_.insert(place, found);
    } else {
      place->start = std::min(place->start, found.start);
    }

    return true;
  });
}

std::pair<const Rule*, std::optional<Match>> RuleSearch::first_event() const {
  std::pair<const Rule*, std::optional<Match>> best{};
  auto& [chosen, first] = best;
  const std::size_t first_line_end = std::min(text_.find('\n'), text_.size());
  for (const Entry& entry : entries_) {
    const Rule& rule = *entry.rule;
    if (entry.start > (first ? first->begin : first_line_end) || !rule.finds_event()) continue;
    const bool has_sql = chosen != nullptr && chosen->kind == RuleKind::sql;
    const bool yields = has_sql && (rule.finds_sql() || rule.kind == RuleKind::end) &&
                        (rule.of_an_orm || rule.kind != RuleKind::parameters);
    if (yields && !(chosen->built_in && rule.tail)) continue;
    if (rule.needs &&
        !rule.needs->found_in(text_.substr(0, first ? first->begin + (2 * hint_reach) : nowhere)))
      continue;
    auto match = rule.pattern.search(text_, entry.start);
    if (!match || match->begin > first_line_end || (first && first->begin <= match->begin) ||
        (yields && first && !quotes(rule, *match, text_.substr(first->begin))))
      continue;
    chosen = &rule;
    first = match;
  }
  return best;
}

bool RuleSearch::says(RuleKind error, std::size_t from) const {
  return std::ranges::any_of(entries_, [&](const Entry& entry) {
    return entry.rule->kind == error &&
           entry.rule->pattern.search(text_, std::max(from, entry.start));
  });
}

}  // namespace unknot::parsers
