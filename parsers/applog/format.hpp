#pragma once

// Application log formats are data: see docs/log-formats.md and parsers/formats/.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/app_log.hpp"
#include "parsers/regex.hpp"

namespace unknot::parsers {

enum class RuleKind {
  layout,
  context,
  sql,
  sending,
  parameters,
  bind,
  returned,
  commit,
  rollback,
  end,
  received,
  consumed,
  failed,
  deadlock,
  timeout,
  detail,
};

struct Rule {
  RuleKind kind;
  std::string name;
  Regex pattern;
  std::vector<std::string> hints{};  ///< If there are any, a match has one near its start.
  std::optional<Regex> needs{};      ///< A cheaper pattern, which matches within twice that reach.
  std::optional<GroupName> tail{};   ///< A group that takes the rest of a line, whatever that is.
  bool names_digits = false;         ///< Otherwise one digit is to its patterns as good as another.
  bool built_in = false;
  bool of_an_orm = false;
  Framework framework = Framework::unknown;  ///< Whose SQL it finds, as its name tells.

  [[nodiscard]] bool finds_sql() const { return kind >= RuleKind::sql && kind <= RuleKind::bind; }

  [[nodiscard]] bool finds_error() const {
    return kind == RuleKind::deadlock || kind == RuleKind::timeout;
  }

  [[nodiscard]] bool finds_event() const {
    return kind >= RuleKind::sql && kind <= RuleKind::failed;
  }
};

/// Tried in order, so the user's come first.
using Rules = std::vector<Rule>;

/// A match starts no further than this before its hint.
constexpr std::size_t hint_reach = 64;
constexpr std::size_t shortest_hint = 8;

/// Reads a format file, and checks each rule against its samples. Throws InputError.
Rules parse_format(std::string_view text, std::string_view file);

const Rules& builtin_rules();

/// The hints of the built-in rules for a victim's error, or for a timeout.
std::vector<std::string> error_hints(RuleKind kind = RuleKind::deadlock);

/// Whether a pattern has a digit that stands for itself, or a backreference, which may compare two.
bool names_digits(std::string_view pattern);

/// Compiles a pattern in which `%{time}` and its like may stand.
Regex compile_pattern(std::string_view pattern);

}  // namespace unknot::parsers
