#pragma once

#include <string>

namespace unknot {

/// A remedy, in the user's own table and column names.
struct Advice {
  std::string id{};
  std::string title{};  ///< What to do, in a few words.
  std::string summary{};
  std::string cost{};
  std::string sql{};   ///< The changed transactions, with `?` for each value.
  std::string diff{};  ///< From the user's statements to those, with a name for each value.
  std::string code{};
  std::string language{};  ///< Of `code`: "java", "ruby", ...
  std::string caveat{};    ///< What it does not cover, and what would tell.

  void add_caveat(const std::string& text) {
    if (!text.empty()) caveat += (caveat.empty() ? "" : ". Also, ") + text;
  }
};

}  // namespace unknot
