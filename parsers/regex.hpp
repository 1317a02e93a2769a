#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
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
  [[nodiscard]] constexpr std::uint64_t hash() const { return hash_; }

 private:
  std::uint64_t hash_ = 0;
};

/// The names of a pattern's groups, in a table by their hashes.
class GroupNames {
 public:
  static constexpr std::size_t max_names = 10;

  void add(GroupName name);

  /// Its position in the order in which they were added; `max_names` if it is none of them.
  [[nodiscard]] std::size_t find(GroupName name) const {
    std::size_t slot = name.hash() % slots_.size();
    while (slots_[slot].position != max_names && slots_[slot].hash != name.hash())
      slot = (slot + 1) % slots_.size();
    return slots_[slot].position;
  }

 private:
  struct Slot {
    std::uint64_t hash = 0;
    std::size_t position = max_names;
  };

  std::array<Slot, 32> slots_{};
  std::size_t count_ = 0;
};

/// It must not outlive its pattern or its text.
class Match {
 public:
  /// A named group; empty if it took no part in the match.
  [[nodiscard]] std::string_view operator[](GroupName name) const {
    const auto [start, size] = groups_[names_->find(name)];
    return size == 0 ? std::string_view() : std::string_view(text_ + start, size);
  }

  /// Makes it the match in `text`, which has all at the same offsets as the one that was searched;
  /// but the group `tail` goes on to its end.
  void move_to(std::string_view text, std::optional<GroupName> tail);

  std::size_t begin = 0;
  std::size_t end = 0;

 private:
  friend class Regex;
  Match(const GroupNames& names, const char* text, std::size_t from, std::size_t to)
      : begin(from), end(to), names_(&names), text_(text) {}

  const GroupNames* names_;
  const char* text_ = nullptr;
  /// Start and size. The last is empty, for any other name.
  std::array<std::array<std::uint32_t, 2>, GroupNames::max_names + 1> groups_{};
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
