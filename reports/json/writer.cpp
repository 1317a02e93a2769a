#include "reports/json/writer.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include <cstring>

#include "model/bytes.hpp"

namespace unknot::reports {

namespace {

/// Copying all the spaces is faster than counting them out.
constexpr std::string_view next_item = ",\n                              ";

bool is_plain(std::string_view text) {
  return !has_unprintable_or<'"', '\\'>(text);
}

char* put(char* at, std::string_view text) {
  if (!text.empty()) std::memcpy(at, text.data(), text.size());
  return at + text.size();
}

}  // namespace

JsonWriter::JsonWriter(std::size_t depth, bool after_an_item) {
  set_depth(depth);
  if (after_an_item) {
    end_item(make_room(0));
  } else {
    end_line(make_room(0));
  }
}

JsonWriter& JsonWriter::escaped_key(std::string_view name) {
  value(name);
  end_last_item();
  end_at(put(make_room(2), layout_ == Layout::indented ? ": " : ":"));
  return *this;
}

[[gnu::flatten]] void JsonWriter::value(std::string_view text) {
  if (is_plain(text)) [[likely]] {
    plain(text);
  } else {
    escaped(text);
  }
}

[[gnu::flatten]] void JsonWriter::plain(std::string_view text) {
  end_item(put(copy_bytes(put(make_room(text.size() + 2), "\""), text), "\""));
}

[[gnu::noinline]] void JsonWriter::escaped(std::string_view text) {
  // JSON allows C1 controls as they are, but a terminal obeys them.
  const bool only_ascii = has_any<'\xc2', '\x7f'>(text);
  raw(nlohmann::json(text).dump(-1, ' ', only_ascii, nlohmann::json::error_handler_t::replace));
}

[[gnu::flatten]] void JsonWriter::value(std::nullopt_t /*unknown*/) {
  raw("null");
}

void JsonWriter::value(double number) {
  raw(fmt::format("{}", number));
}

[[gnu::flatten]] void JsonWriter::value(const Source& source) {
  if (source.file.empty()) {
    value(std::nullopt);
  } else if (source.line == 0 || !is_plain(source.file)) {
    escaped(to_string(source));
  } else {
    char* const at = put(
        copy_bytes(put(make_room(source.file.size() + max_digits + 3), "\""), source.file), ":");
    end_item(put(std::to_chars(at, at + max_digits, source.line).ptr, "\""));
  }
}

[[gnu::flatten]] void JsonWriter::open(char bracket) {
  set_depth(depth_ + 1);
  end_line(put(make_room(1), {&bracket, 1}));
}

[[gnu::flatten]] void JsonWriter::close(char bracket) {
  const bool has_items = end_last_item();
  set_depth(depth_ - 1);
  if (has_items) end_line(make_room(0));
  end_item(put(make_room(1), {&bracket, 1}));
}

std::string JsonWriter::so_far() {
  end_last_item();
  text_.resize(size_);
  return std::move(text_);
}

void JsonWriter::set_depth(std::size_t depth) {
  depth_ = depth;
  indent_ = layout_ == Layout::one_line ? 0 : std::min(1 + (2 * depth), next_item.size() - 1);
}

void JsonWriter::grow(std::size_t size) {
  text_.resize((2 * (size_ + size)) + 8192);
}

void JsonWriter::end_item(char* at) {
  static_assert(next_item.size() <= room_after_an_item);
  put(at, next_item);
  end_at(at + 1 + indent_);
}

void JsonWriter::end_line(char* at) {
  put(at, next_item.substr(1));
  end_at(at + indent_);
}

bool JsonWriter::end_last_item() {
  size_ -= indent_;
  const bool has_one = size_ > 0 && text_[size_ - 1] == ',';
  size_ -= has_one ? 1 : 0;
  return has_one;
}

void write_warning(JsonWriter& json, const Warning& warning) {
  json.field("code", warning.code);
  json.field("message", warning.message());
  json.field("source", warning.source);
}

void write_advice(JsonWriter& json, const Advice& advice) {
  json.field("id", advice.id);
  json.field("summary", advice.summary);
  json.field("cost", advice.cost);
  json.text_or_null("sql", advice.sql);
  json.text_or_null("java", advice.language == "java" ? advice.code : "");
  json.text_or_null("diff", advice.diff);
  json.text_or_null("code", advice.code);
  json.text_or_null("language", advice.language);
  json.text_or_null("caveat", advice.caveat);
}

std::optional<std::string> to_the_millisecond(const std::optional<Micros>& time) {
  return time ? std::optional(format_time(*time, 3, 'T')) : std::nullopt;
}

std::optional<std::int64_t> in_milliseconds(const std::optional<Micros>& duration) {
  return duration ? std::optional(std::chrono::round<std::chrono::milliseconds>(*duration).count())
                  : std::nullopt;
}

}  // namespace unknot::reports
