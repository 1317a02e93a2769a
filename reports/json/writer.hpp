#pragma once

#include <array>
#include <charconv>
#include <concepts>
#include <optional>
#include <string>
#include <string_view>

#include "model/analysis.hpp"
#include "model/verification.hpp"

namespace unknot::reports {

constexpr int schema_version = 1;

/// The name of a field. Since it is known when this is compiled, it needs no escapes.
struct Name {
  consteval Name(const char* literal) {
    quoted.at(size++) = '"';
    for (const char c : std::string_view(literal)) quoted.at(size++) = c;
    for (const char c : {'"', ':', ' '}) quoted.at(size++) = c;
  }

  std::array<char, 31> quoted{};  ///< With its colon. Copying all of it takes two instructions.
  std::uint8_t size = 0;
};

/// Writes indented JSON as it goes, so that a long report is never also held as a tree.
class JsonWriter {
 public:
  enum class Layout { indented, one_line };

  explicit JsonWriter(Layout layout = Layout::indented) : layout_(layout) {}

  /// Goes on inside `depth` brackets that another writer opened, after some items or none.
  JsonWriter(std::size_t depth, bool after_an_item) : depth_(depth), empty_(!after_an_item) {}

  JsonWriter& key(const Name& name);

  /// For a name that is data.
  JsonWriter& escaped_key(std::string_view name);

  /// Bytes that are not UTF-8 become U+FFFD.
  void value(std::string_view text);
  void value(std::nullopt_t /*unknown*/) { raw("null"); }
  void value(std::same_as<bool> auto truth) { raw(truth ? "true" : "false"); }
  template <std::integral Number>
    requires(!std::same_as<Number, bool>)
  void value(Number number) {
    std::array<char, 24> digits{};
    raw({digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr});
  }
  void value(double number);
  void value(const Source& source);
  template <typename Value>
  void value(const std::optional<Value>& maybe) {
    if (maybe) {
      value(*maybe);
    } else {
      value(std::nullopt);
    }
  }

  template <typename Value>
  void field(const Name& name, const Value& content) {
    key(name).value(content);
  }
  /// Null if `text` is empty.
  void text_or_null(const Name& name, std::string_view text);

  void object(const auto& write_fields) {
    open('{');
    write_fields();
    close('}');
  }
  /// An array with an object for each item, whose fields `write(*this, item)` gives.
  void objects(const Name& name, const auto& items, const auto& write) {
    key(name).open('[');
    for (const auto& item : items) object([&] { write(*this, item); });
    close(']');
  }
  /// An object like those, or null.
  void object_or_null(const Name& name, const auto& maybe, const auto& write) {
    if (maybe) {
      key(name).object([&] { write(*this, *maybe); });
    } else {
      field(name, std::nullopt);
    }
  }
  void values(const Name& name, const auto& items) {
    key(name).open('[');
    for (const auto& item : items) value(item);
    close(']');
  }

  void open(char bracket);
  void close(char bracket);

  std::string so_far() {
    text_.resize(size_);
    return std::move(text_);
  }

  std::string finish() { return so_far() + "\n"; }

 private:
  /// The pieces are so small that `append` would cost more than all the rest. So each step makes
  /// room once, writes through a pointer, and then moves the end.
  char* make_room(std::size_t size);
  void end_at(const char* end) { size_ = static_cast<std::size_t>(end - text_.data()); }

  /// Writes what stands before an item of up to `size` bytes, and returns where that goes.
  char* begin_item(std::size_t size);
  char* new_line(char* at) const;
  void raw(std::string_view text);

  Layout layout_ = Layout::indented;

  std::string text_;
  std::size_t size_ = 0;
  std::size_t depth_ = 0;
  bool after_key_ = false;
  bool empty_ = true;
};

std::optional<std::string> to_the_millisecond(const std::optional<Micros>& time);
std::optional<std::int64_t> in_milliseconds(const std::optional<Micros>& duration);

void write_warning(JsonWriter& json, const Warning& warning);
void write_claim(JsonWriter& json, const Claim& claim);
void write_lock_waits(JsonWriter& json, const Analysis& analysis);
void write_advice(JsonWriter& json, const Advice& advice);
void write_verification(JsonWriter& json, const Verification& verification);

}  // namespace unknot::reports
