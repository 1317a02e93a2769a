#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace unknot::parsers {

/// A group's name as a number, which the compiler works out for a literal.
class GroupName {
 public:
  consteval GroupName(const char* literal) : GroupName(std::string_view(literal)) {}
  constexpr explicit GroupName(std::string_view name) {
    for (const char c : name) hash_ = (hash_ * 131) + static_cast<unsigned char>(c);
  }

  bool operator==(const GroupName&) const = default;

 private:
  std::uint64_t hash_ = 0;
};

/// It must not outlive its pattern or its text.
class Match {
 public:
  static constexpr std::size_t max_names = 10;

  /// A named group; empty if it took no part in the match.
  [[nodiscard]] std::string_view operator[](GroupName name) const {
    const auto found = std::ranges::find(names_, name);
    if (found == names_.end()) return {};
    const auto [start, size] = groups_[static_cast<std::size_t>(found - names_.begin())];
    return size == 0 ? std::string_view() : std::string_view(text_ + start, size);
  }

  std::size_t begin = 0;
  std::size_t end = 0;

 private:
  friend class Regex;
  Match(std::span<const GroupName> names, const char* text, std::size_t from, std::size_t to)
      : begin(from), end(to), names_(names), text_(text) {}

  std::span<const GroupName> names_;
  const char* text_ = nullptr;
  /// Start and size. Small, since clearing a larger one took a twentieth of all the time.
  std::array<std::array<std::uint32_t, 2>, max_names> groups_{};
};

/// A PCRE2 pattern over bytes, so that invalid UTF-8 stops nothing.
class Regex {
 public:
  /// Throws InputError if `pattern` is malformed.
  explicit Regex(std::string_view pattern);

  /// Throws InputError if PCRE2 gives up, which is not the same as finding nothing.
  [[nodiscard]] std::optional<Match> search(std::string_view text, std::size_t from = 0) const;
  [[nodiscard]] bool found_in(std::string_view text) const { return search(text).has_value(); }
  [[nodiscard]] std::string erase_all(std::string_view text) const;
  [[nodiscard]] std::vector<std::string> group_names() const;
  [[nodiscard]] bool has_group(GroupName name) const;

 private:
  struct Compiled;
  std::shared_ptr<const Compiled> compiled_;
};

/// A pattern that matches exactly `text`.
std::string regex_literal(std::string_view text);

}  // namespace unknot::parsers
