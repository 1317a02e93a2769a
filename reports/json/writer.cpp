#include "reports/json/writer.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include <cstring>

#include "model/bytes.hpp"

namespace unknot::reports {

namespace {

constexpr std::string_view indented_line = "\n                               ";

bool is_plain(std::string_view text) {
  return !has_unprintable_or<'"', '\\'>(text);
}

char* put(char* at, std::string_view text) {
  if (!text.empty()) std::memcpy(at, text.data(), text.size());
  return at + text.size();
}

char* put_in_quotes(char* at, std::string_view text) {
  return put(put(put(at, "\""), text), "\"");
}

}  // namespace

JsonWriter& JsonWriter::key(const Name& name) {
  char* const at = begin_item(name.quoted.size());
  std::memcpy(at, name.quoted.data(), name.quoted.size());
  end_at(at + name.size - (layout_ == Layout::one_line ? 1 : 0));
  after_key_ = true;
  return *this;
}

JsonWriter& JsonWriter::escaped_key(std::string_view name) {
  value(name);
  end_at(put(make_room(2), layout_ == Layout::indented ? ": " : ":"));
  after_key_ = true;
  return *this;
}

void JsonWriter::value(std::string_view text) {
  if (is_plain(text)) {
    end_at(put_in_quotes(begin_item(text.size() + 2), text));
  } else {
    // JSON allows C1 controls as they are, but a terminal obeys them.
    const bool only_ascii = has_any<'\xc2', '\x7f'>(text);
    raw(nlohmann::json(text).dump(-1, ' ', only_ascii, nlohmann::json::error_handler_t::replace));
  }
}

void JsonWriter::value(double number) {
  raw(fmt::format("{}", number));
}

void JsonWriter::value(const Source& source) {
  constexpr std::size_t max_digits = 20;
  if (source.file.empty()) {
    value(std::nullopt);
  } else if (source.line == 0 || !is_plain(source.file)) {
    value(to_string(source));
  } else {
    char* const at =
        put(put(put(begin_item(source.file.size() + max_digits + 3), "\""), source.file), ":");
    end_at(put(std::to_chars(at, at + max_digits, source.line).ptr, "\""));
  }
}

void JsonWriter::text_or_null(const Name& name, std::string_view text) {
  field(name, text.empty() ? std::nullopt : std::optional(text));
}

void JsonWriter::open(char bracket) {
  end_at(put(begin_item(1), {&bracket, 1}));
  ++depth_;
  empty_ = true;
}

void JsonWriter::close(char bracket) {
  --depth_;
  char* const at = make_room(indented_line.size() + 1);
  end_at(put(empty_ ? at : new_line(at), {&bracket, 1}));
  empty_ = false;
}

inline char* JsonWriter::make_room(std::size_t size) {
  if (size_ + size > text_.size()) [[unlikely]]
    text_.resize((2 * (size_ + size)) + 8192);
  return text_.data() + size_;
}

inline char* JsonWriter::begin_item(std::size_t size) {
  char* at = make_room(1 + indented_line.size() + size);
  if (!after_key_ && depth_ > 0) at = new_line(empty_ ? at : put(at, ","));
  after_key_ = empty_ = false;
  return at;
}

/// Copying all the spaces is faster than counting them out.
inline char* JsonWriter::new_line(char* at) const {
  if (layout_ == Layout::one_line) return at;
  put(at, indented_line);
  return at + std::min(1 + (depth_ * 2), indented_line.size());
}

void JsonWriter::raw(std::string_view text) {
  end_at(put(begin_item(text.size()), text));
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
