#pragma once

// Where in the application's code a statement is sent.

#include <string>
#include <vector>

#include "model/evidence.hpp"

namespace unknot {

/// It has a path and a line, or a function, or both.
struct CodeLine {
  std::string path{};
  std::size_t line = 0;
  std::string function{};
  bool is_in_source = false;  ///< The path is that of a file under --source.

  bool operator==(const CodeLine&) const = default;
};

struct CallSite {
  Basis basis = Basis::unknown;
  std::string name{};              ///< "OrdersController#create", "OrderMapper.reserve"
  std::vector<CodeLine> lines{};   ///< The one that sends it, and then some of its callers.
  std::vector<CodeLine> others{};  ///< They fit as well as the first.
  std::string doubt{};             ///< Why it is not known, and what would tell.

  [[nodiscard]] bool empty() const { return name.empty() && lines.empty(); }
  bool operator==(const CallSite&) const = default;
};

/// "app/order.rb:12", or the function if there is no path.
std::string to_string(const CodeLine& line);

/// "in NAME, at PLACE (function), from PLACE, or at PLACE"
std::string to_string(const CallSite& site);

/// With `~` for any user's home directory.
std::string without_home(std::string_view text);

}  // namespace unknot
