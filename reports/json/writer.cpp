#include "reports/json/writer.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "model/text.hpp"

namespace unknot::reports {

namespace {

/// With no early exit, so that the compiler can use vectors.
bool needs_no_escapes(std::string_view text) {
  unsigned char odd = 0;
  for (const char c : text)
    odd |= static_cast<unsigned char>(int{c < ' '} | int{c == 0x7F} | int{c == '"'} |
                                      int{c == '\\'} | int{(c & 0x80) != 0});
  return odd == 0;
}

}  // namespace

JsonWriter& JsonWriter::key(std::string_view name) {
  value(name);
  put(layout_ == Layout::indented ? ": " : ":");
  after_key_ = true;
  return *this;
}

void JsonWriter::value(std::string_view text) {
  if (needs_no_escapes(text)) {
    raw("\"");
    put(text);
    put("\"");

  } else {
    // JSON allows C1 controls as they are, but a terminal obeys them.
    const bool only_ascii = contains(text, "\xc2") || contains(text, "\x7f");
    raw(nlohmann::json(text).dump(-1, ' ', only_ascii, nlohmann::json::error_handler_t::replace));
  }
}

void JsonWriter::value(double number) {
  raw(fmt::format("{}", number));
}

void JsonWriter::value(const Source& source) {
  if (source.file.empty()) {
    value(std::nullopt);
  } else {
    value(to_string(source));
  }
}

void JsonWriter::text_or_null(std::string_view name, std::string_view text) {
  field(name, text.empty() ? std::nullopt : std::optional(text));
}

void JsonWriter::raw(std::string_view text) {
  if (!after_key_ && depth_ > 0) {
    if (!empty_) put(",");
    new_line();
  }
  put(text);
  after_key_ = empty_ = false;
}

void JsonWriter::new_line() {
  constexpr std::string_view indented = "\n                                ";
  if (layout_ == Layout::indented) put(indented.substr(0, 1 + (depth_ * 2)));
}

void JsonWriter::open(char bracket) {
  raw({&bracket, 1});
  ++depth_;
  empty_ = true;
}

void JsonWriter::close(char bracket) {
  --depth_;
  if (!empty_) new_line();
  put({&bracket, 1});
  empty_ = false;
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
  json.text_or_null("java", advice.java);
}

}  // namespace unknot::reports
