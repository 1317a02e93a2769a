#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace unknot {

/// A name that is copied and looked up often, such as a thread's. Copies share its text and hash.
class SharedText {
 public:
  SharedText() = default;
  SharedText(std::string_view text);
  SharedText(const std::string& text) : SharedText(std::string_view(text)) {}
  SharedText(const char* text) : SharedText(std::string_view(text)) {}

  [[nodiscard]] const std::string& text() const { return body_ ? body_->text : nothing; }
  operator const std::string&() const { return text(); }
  [[nodiscard]] bool empty() const { return !body_; }

  bool operator==(const SharedText& other) const {
    return body_ == other.body_ || (hash() == other.hash() && text() == other.text());
  }

  /// For tables in memory.
  [[nodiscard]] std::size_t hash() const { return body_ ? body_->hash : 0; }

 private:
  struct Body {
    std::size_t hash;
    std::string text;
  };

  static const std::string nothing;

  std::shared_ptr<const Body> body_;
};

}  // namespace unknot

template <>
struct std::hash<unknot::SharedText> {
  std::size_t operator()(const unknot::SharedText& text) const noexcept { return text.hash(); }
};
