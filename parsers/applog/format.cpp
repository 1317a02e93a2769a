#include "parsers/applog/format.hpp"

#include <fmt/core.h>

#include <array>
#include <map>
#include <utility>

#include "model/errors.hpp"
#include "model/text.hpp"

namespace unknot::parsers {
namespace {

constexpr int format_version = 1;

using NamedText = std::pair<std::string_view, std::string_view>;

constexpr auto builtin_formats = std::to_array<NamedText>({
#include "builtin_formats.inc"
});

constexpr auto shorthands = std::to_array<NamedText>({
    {"%{time}",
     R"((?:(?<!\d)(?:\d\d(?:\d\d)?[-/.]\d\d[-/.]\d\d|\d{8}|\d\d[ -][A-Z][a-z]{2}[ -]\d{4})[T _]\d\d:\d\d:\d\d)"
     R"((?:[.,:]\d{1,9})?(?:Z|[+-]\d\d(?::?\d\d)?(?!\d)| [+-]\d\d:?\d\d\b)?))"},
    {"%{level}", "(?:TRACE|DEBUG|INFO|WARNING|WARN|ERROR|FATAL|SEVERE)"},
    {"%{category}", "(?:statement|batch|commit|rollback|resultset|result|info|debug|outage)"},
    {"%{verb}", R"((?=/\*|\b(?i:select|insert|update|delete|replace|with|call|set)\s))"},
    {"%{command}",
     R"((?=/\*|--\s|#|\(?(?i:select|insert|update|delete|replace|with|call|set|show|begin|start|commit|rollback|savepoint|release|lock|unlock|create|alter|drop|truncate)\b))"},
    // What a layout puts between a logger's name and its message: ids, in brackets or not.
    {"%{fields}",
     R"((?:\]?(?: +(?:\[(?![({'"])[^\]\n]*\](?= )|[\w.-]+=\S*|[0-9a-f][0-9a-f-]{7,35}(?= )))*))"},
    // A line, and those after it that can only be more of a statement.
    {"%{clauses}",
     R"((?:(?:(?:--\s|#).*\n\s*)*.*(?:\n(?=[ \t]+(?!\xe2\x86\xb3|\s|Parameters:|Render)|\)|(?i:select|from|where|and|or|order|group|having|set|values|inner|left|join|on|limit|union|for)\b).*)*))"},
    // Lines, up to one that starts a stack trace or another program's output.
    {"%{sql}", R"((?:.*+(?:\n(?![\w.$]+(?:Exception|Error)\b|\tat |[=*+-]{5}|Type\tName).*+)*+))"},
});

struct KindInfo {
  RuleKind kind;
  std::string_view groups;
};

const std::map<std::string_view, KindInfo>& kinds() {
  constexpr std::string_view message =
      "id topic partition offset retries attempt keys body body_bytes";
  static const std::map<std::string_view, KindInfo> table{
      {"layout", {RuleKind::layout, "time thread trace"}},
      {"context", {RuleKind::context, "thread trace"}},
      {"sql",
       {RuleKind::sql,
        "time elapsed seconds category connection sql prepared both values failure"}},
      {"sending", {RuleKind::sending, "connection sql values"}},
      {"parameters", {RuleKind::parameters, "parameters values"}},
      {"bind", {RuleKind::bind, "position type value"}},
      {"returned", {RuleKind::returned, ""}},
      {"commit", {RuleKind::commit, "connection"}},
      {"rollback", {RuleKind::rollback, "connection"}},
      {"end", {RuleKind::end, "connection"}},
      {"received", {RuleKind::received, message}},
      {"consumed", {RuleKind::consumed, message}},
      {"failed", {RuleKind::failed, message}},
      {"deadlock", {RuleKind::deadlock, ""}},
      {"timeout", {RuleKind::timeout, ""}},
      {"detail", {RuleKind::detail, "mapper sql unquoted values frame server_thread commit"}},
  };
  return table;
}

struct SampleLine {
  std::string text;
  std::vector<NamedText> captures;
  std::size_t line;
};

class FormatReader {
 public:
  explicit FormatReader(std::string_view file) : file_(file) {}

  Rules read(std::string_view text) {
    bool has_version = false;
    for (const std::string_view line : split(text, '\n')) {
      ++line_;
      if (trim(line).empty() || line.starts_with('#')) continue;
      if (!std::exchange(has_version, true)) {
        check_version(trim(line));
      } else if (line.starts_with('[')) {
        close_rule();
        open_rule(trim(line));
      } else {
        read_entry(line);
      }
    }
    close_rule();
    if (rules_.empty()) fail(1, "the file has no rules; see docs/log-formats.md");
    return std::move(rules_);
  }

 private:
  [[noreturn]] void fail(std::size_t line, std::string_view cause) const {
    throw InputError(fmt::format("{}:{}: {}", file_, line, cause));
  }

  void check_version(std::string_view line) const {
    constexpr std::string_view word = "unknot-log-format ";
    const auto version =
        line.starts_with(word) ? to_number<int>(line.substr(word.size())) : std::nullopt;
    if (!version)
      fail(line_, fmt::format("a log format must start with '{}{}'", word, format_version));
    if (*version > format_version) fail(line_, "this format needs a newer unknot");
  }

  void open_rule(std::string_view heading) {
    const auto words = split(heading.substr(1, heading.size() - 2), ' ');
    const auto kind = kinds().find(words[0]);
    if (!heading.ends_with(']') || words.size() != 2 || kind == kinds().end()) {
      std::vector<std::string> names;
      for (const auto& known : kinds()) names.emplace_back(known.first);
      fail(line_, "expected [KIND NAME], where KIND is one of " + join(names, ", "));
    }
    kind_ = &kind->second;
    name_ = words[1];
    rule_line_ = line_;
  }

  void read_entry(std::string_view line) {
    const bool indented = is_space(line.front());
    if (kind_ == nullptr) fail(line_, "expected [KIND NAME]");
    if (indented && samples_.empty()) fail(line_, "an indented line must follow a sample");
    if (indented && trim(line).starts_with('|')) {
      samples_.back().text.append("\n").append(
          line.substr(std::min(line.find('|') + 2, line.size())));
      return;
    }
    const std::size_t equals = line.find('=');
    const std::string_view key = trim(line.substr(0, equals));
    if (equals == std::string_view::npos) fail(line_, "expected NAME = VALUE");
    std::string_view value = line.substr(equals + 1);
    if (value.starts_with(' ')) value.remove_prefix(1);
    if (indented) {
      samples_.back().captures.emplace_back(key, trim(value));
    } else if (key == "sample") {
      samples_.push_back({std::string(value), {}, line_});
    } else if (key == "pattern") {
      read_pattern(trim(value));
    } else if (key == "hint") {
      if (value.size() < shortest_hint)
        fail(line_, fmt::format("a hint has at least {} characters", shortest_hint));
      hints_.emplace_back(value);
    } else if (key == "needs") {
      needs_ = compile(trim(value));
    } else if (key == "tail") {
      tail_.emplace(trim(value));
    } else if (key == "orm" && (trim(value) == "yes" || trim(value) == "no")) {
      of_an_orm_ = trim(value) == "yes";
    } else {
      fail(line_,
           fmt::format(
               "expected 'pattern', 'sample', 'hint', 'needs', 'tail' or 'orm = yes', not '{}'",
               key));
    }
  }

  Regex compile(std::string_view text) {
    names_digits_ |= names_digits(text);
    try {
      return compile_pattern(text);
    } catch (const InputError& error) {
      fail(line_, error.what());
    }
  }

  void read_pattern(std::string_view text) {
    pattern_ = compile(text);

    for (const std::string& group : pattern_->group_names()) {
      if (has(split(kind_->groups, ' '), group)) continue;
      fail(line_, fmt::format("this kind of rule has no use for a group '{}'; it takes: {}", group,
                              kind_->groups.empty() ? "none" : kind_->groups));
    }
  }

  void close_rule() {
    if (kind_ == nullptr) return;
    if (!pattern_ || samples_.empty()) fail(rule_line_, "a rule needs a pattern and a sample");
    if (tail_ && !pattern_->has_group(*tail_))
      fail(rule_line_, "the tail is no group of the pattern");
    for (const SampleLine& sample : samples_) {
      const auto match = pattern_->search(sample.text);
      if (!match) fail(sample.line, "the pattern does not match this sample");
      const auto is_near = [&](const std::string& hint) {
        return sample.text.find(hint) <= match->begin + hint_reach;
      };
      if ((!hints_.empty() && std::ranges::none_of(hints_, is_near)) ||
          (needs_ && !needs_->found_in(sample.text)))
        fail(sample.line, "the rule's hints, or what it needs, would pass over this sample");
      for (const auto& [group, expected] : sample.captures) {
        if ((*match)[GroupName(group)] == expected) continue;
        fail(sample.line, fmt::format("'{}' is '{}' in this sample, not '{}'", group,
                                      (*match)[GroupName(group)], expected));
      }
    }
    rules_.push_back({kind_->kind, std::string(name_), *pattern_, std::exchange(hints_, {}),
                      std::exchange(needs_, {}), std::exchange(tail_, {}),
                      std::exchange(names_digits_, false), false,
                      std::exchange(of_an_orm_, false)});
    pattern_.reset();
    samples_.clear();
  }

  std::string_view file_;
  std::size_t line_ = 0;
  Rules rules_;

  const KindInfo* kind_ = nullptr;
  std::string_view name_;
  std::size_t rule_line_ = 0;
  std::optional<Regex> pattern_;
  std::vector<std::string> hints_;
  std::optional<Regex> needs_;
  std::optional<GroupName> tail_;
  bool names_digits_ = false;
  bool of_an_orm_ = false;
  std::vector<SampleLine> samples_;
};

Framework framework_of(std::string_view rule) {
  using enum Framework;
  constexpr auto makers =
      std::to_array<std::pair<std::string_view, Framework>>({{"p6spy", java},
                                                             {"mybatis", java},
                                                             {"hibernate", java},
                                                             {"spring", java},
                                                             {"rails", rails},
                                                             {"django", django},
                                                             {"sequelize", sequelize},
                                                             {"sqlalchemy", sqlalchemy},
                                                             {"laravel", laravel},
                                                             {"gorm", gorm}});
  for (const auto& [name, framework] : makers) {
    if (rule.starts_with(name)) return framework;
  }
  return unknown;
}

}  // namespace

bool names_digits(std::string_view pattern) {
  static const Regex harmless(R"(\{\d+,?\d*\}|0-9|\\x[0-24-9a-f][0-9a-f]|p6spy)");
  static const Regex telling(R"(\d|\\[kg]|\(\?P=)");
  return telling.found_in(harmless.erase_all(pattern));
}

Regex compile_pattern(std::string_view pattern) {
  std::string expanded(pattern);
  for (const auto& [shorthand, meaning] : shorthands)
    expanded = replace_all(expanded, shorthand, meaning);
  return Regex(expanded);
}

Rules parse_format(std::string_view text, std::string_view file) {
  return FormatReader(file).read(text);
}

std::vector<std::string> error_hints(RuleKind kind) {
  std::vector<std::string> hints;
  for (const Rule& rule : builtin_rules()) {
    if (rule.kind == kind) append(hints, rule.hints);
  }
  return hints;
}

const Rules& builtin_rules() {
  static const Rules rules = [] {
    Rules all;
    for (const auto& [name, text] : builtin_formats) {
      const Rules some = parse_format(text, name);
      all.insert(all.end(), some.begin(), some.end());
    }
    for (Rule& rule : all) {
      rule.built_in = true;
      rule.framework = framework_of(rule.name);
    }
    return all;
  }();
  return rules;
}

}  // namespace unknot::parsers
