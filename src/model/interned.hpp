#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

namespace unknot {

/// A name of which there are few, such as a table's or a user's. Its one copy lives as long as the
/// program, so this is as cheap to copy and to compare as a pointer, and never dangles.
class Interned {
 public:
  Interned() = default;
  Interned(std::string_view text) : text_(text.empty() ? &nothing : only_copy_of(text)) {}
  Interned(const std::string& text) : Interned(std::string_view(text)) {}
  Interned(const char* text) : Interned(std::string_view(text)) {}

  [[nodiscard]] const std::string& text() const { return *text_; }
  operator const std::string&() const { return *text_; }
  operator std::string_view() const { return *text_; }
  [[nodiscard]] bool empty() const { return text_ == &nothing; }

  /// Another for each text, and for each run of the program.
  [[nodiscard]] std::uintptr_t id() const { return reinterpret_cast<std::uintptr_t>(text_); }

  bool operator==(const Interned&) const = default;
  template <std::convertible_to<std::string_view> Text>
  bool operator==(const Text& other) const {
    return text() == std::string_view(other);
  }

  /// The memory that all of them take.
  static std::size_t total_bytes();

 private:
  static const std::string* only_copy_of(std::string_view text);

  static const std::string nothing;

  const std::string* text_ = &nothing;
};

}  // namespace unknot
