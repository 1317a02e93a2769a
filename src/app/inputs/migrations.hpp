#pragma once

// The conventions of the tools that keep migrations as SQL.

#include <string>
#include <string_view>
#include <vector>

namespace unknot::app {

/// The *.sql files below `folder`. Throws InputError.
std::vector<std::string> sql_files_in(const std::string& folder);

/// Those of the `files` below `folder` that would be applied to an empty database, in that order.
std::vector<std::string> in_order_of_application(const std::vector<std::string>& files,
                                                 const std::string& folder);

/// Follows the comments with which some tools mark both directions in one file.
class Sections {
 public:
  /// Is given each line, trimmed.
  bool is_down(std::string_view line);

 private:
  bool down_ = false;
};

}  // namespace unknot::app
