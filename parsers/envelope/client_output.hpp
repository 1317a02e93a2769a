#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace unknot::parsers {

/// A cell as `mysql -B` prints it, with its line breaks and tabs put back.
std::string without_backslashes(std::string_view line);

/// Undoes the mysql client's escaping of the status text: backslashes when it is piped, entities
/// with --xml and --html.
class ClientOutput {
 public:
  /// The line as the server sent it, perhaps now several lines; nothing if it was not escaped.
  std::optional<std::string> decode(std::string_view line);

  /// False if `decode` would find no escaping that starts in the middle of one of `lines`.
  [[nodiscard]] static bool may_start_in(std::string_view lines);

  [[nodiscard]] bool in_markup() const { return in_markup_ || in_string_; }

 private:
  bool in_markup_ = false;
  bool in_string_ = false;  ///< Of an INSERT, as which a tool has exported the status.
};

}  // namespace unknot::parsers
