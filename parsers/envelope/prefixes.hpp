#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace unknot::parsers {

struct Stripped {
  std::string stream{};
  std::string text{};
  bool unfinished = false;  ///< The stream's next line continues this one.
};

/// Removes what a shipper or a mail client puts before each line.
class PrefixStripper {
 public:
  /// False if `strip` would certainly find nothing.
  [[nodiscard]] bool may_strip(std::string_view line) const;

  std::optional<Stripped> strip(std::string_view line);

 private:
  std::set<std::string_view> proven_;
  std::string journal_stream_;      ///< journalctl prefixes only the first line of a message,
  std::size_t journal_indent_ = 0;  ///< and indents the others this far.
};

}  // namespace unknot::parsers
