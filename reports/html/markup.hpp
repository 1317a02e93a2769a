#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

namespace unknot::reports::html {

/// Markup that is safe to write. Any string converts to it by being escaped, so text from a log
/// cannot get into a page in another way.
class Html {
 public:
  Html() = default;
  Html(std::string_view text);
  Html(const std::string& text) : Html(std::string_view(text)) {}
  Html(const char* text) : Html(std::string_view(text)) {}

  /// Only for what is part of the program.
  static Html trusted(std::string_view markup);

  Html& operator+=(const Html& more);
  friend Html operator+(Html all, const Html& more) { return std::move(all += more); }

  [[nodiscard]] const std::string& str() const { return markup_; }
  [[nodiscard]] bool empty() const { return markup_.empty(); }

 private:
  std::string markup_;
};

using Attributes = std::initializer_list<std::pair<std::string_view, std::string>>;

/// `name` may end in classes: "p.note.small".
Html tag(std::string_view name, const Html& content, Attributes attributes = {});

/// With its `names` as code.
Html sentence(std::string_view text);

/// A whole page that loads nothing.
std::string document(std::string_view title, const Html& body);

}  // namespace unknot::reports::html
