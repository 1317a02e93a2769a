#pragma once

#include <charconv>
#include <concepts>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

#include "model/analysis.hpp"
#include "model/verification.hpp"

namespace unknot::reports {

constexpr int schema_version = 1;

/// The name of a field. Since it is known when this is compiled, it needs no escapes.
struct Name {
  consteval Name(const char* literal) : text(literal) {}

  std::string_view text;
};

/// Writes indented JSON as it goes, so that a long report is never also held as a tree.
class JsonWriter {
 public:
  enum class Layout { indented, one_line };

  explicit JsonWriter(Layout layout = Layout::indented) : layout_(layout) { set_depth(0); }

  /// Goes on inside `depth` brackets that another writer opened, after some items or none.
  JsonWriter(std::size_t depth, bool after_an_item);

  /// Inlined, like all that take a name, so that writing it is a few constant stores.
  [[gnu::always_inline]] JsonWriter& key(Name name) {
    const std::size_t size = name.text.size();
    char* const at = make_room(size);
    at[0] = '"';
    std::memcpy(at + 1, name.text.data(), size);
    std::memcpy(at + 1 + size, "\": ", sizeof "\": ");
    size_ += size + (layout_ == Layout::one_line ? 3 : 4);
    return *this;
  }

  /// For a name that is data.
  JsonWriter& escaped_key(std::string_view name);

  /// Bytes that are not UTF-8 become U+FFFD.
  void value(std::string_view text);
  void value(std::nullopt_t /*unknown*/);
  void value(std::same_as<bool> auto truth) { truth ? raw("true") : raw("false"); }
  template <std::integral Number>
    requires(!std::same_as<Number, bool>)
  void value(Number number) {
    char* const at = make_room(max_digits);
    end_item(std::to_chars(at, at + max_digits, number).ptr);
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
  [[gnu::always_inline]] void field(Name name, const Value& content) {
    key(name).value(content);
  }
  /// For one of unknot's own words, which need no escapes.
  [[gnu::always_inline]] void word(Name name, std::string_view text) { key(name).plain(text); }
  /// Null if `text` is empty.
  [[gnu::always_inline]] void text_or_null(Name name, std::string_view text) {
    key(name).value(text.empty() ? std::nullopt : std::optional(text));
  }

  void object(const auto& write_fields) {
    open('{');
    write_fields();
    close('}');
  }
  /// An array with an object for each item, whose fields `write(*this, item)` gives.
  [[gnu::always_inline]] void objects(Name name, const auto& items, const auto& write) {
    key(name).array(items, [&](const auto& item) { object([&] { write(*this, item); }); });
  }
  /// An object like those, or null.
  [[gnu::always_inline]] void object_or_null(Name name, const auto& maybe, const auto& write) {
    if (maybe) {
      key(name).object([&] { write(*this, *maybe); });
    } else {
      field(name, std::nullopt);
    }
  }
  [[gnu::always_inline]] void values(Name name, const auto& items) {
    key(name).array(items, [&](const auto& item) { value(item); });
  }

  void open(char bracket);
  void close(char bracket);

  std::string so_far();
  std::string finish() { return so_far() + "\n"; }

 private:
  void array(const auto& items, const auto& write) {
    if (std::empty(items)) return raw("[]");
    open('[');
    for (const auto& item : items) write(item);
    close(']');
  }

  static constexpr std::size_t max_digits = 20;
  static constexpr std::size_t room_after_an_item = 32;

  /// The pieces are so small that `append` would cost more than all the rest. So each step makes
  /// room once, writes through a pointer, and then moves the end.
  [[gnu::always_inline]] char* make_room(std::size_t size) {
    if (size_ + size + room_after_an_item > text_.size()) [[unlikely]]
      grow(size);
    return text_.data() + size_;
  }
  [[gnu::noinline]] void grow(std::size_t size);
  void end_at(const char* end) { size_ = static_cast<std::size_t>(end - text_.data()); }

  /// Each item is followed by the comma and the indent of another. `end_last_item` takes those
  /// back, and returns whether there was any item.
  void end_item(char* at);
  bool end_last_item();
  void end_line(char* at);
  void plain(std::string_view text);
  void escaped(std::string_view text);
  void set_depth(std::size_t depth);
  [[gnu::always_inline]] void raw(std::string_view text) {
    char* const at = make_room(text.size());
    end_item(at + text.copy(at, text.size()));
  }

  Layout layout_ = Layout::indented;
  std::string text_;
  std::size_t size_ = 0;
  std::size_t depth_ = 0;
  std::size_t indent_ = 0;  ///< With the line break.
};

std::optional<std::string> to_the_millisecond(const std::optional<Micros>& time);
std::optional<std::int64_t> in_milliseconds(const std::optional<Micros>& duration);

void write_warning(JsonWriter& json, const Warning& warning);
void write_claim(JsonWriter& json, const Claim& claim);
void write_lock_waits(JsonWriter& json, const Analysis& analysis);
void write_advice(JsonWriter& json, const Advice& advice);
void write_verification(JsonWriter& json, const Verification& verification);

}  // namespace unknot::reports
