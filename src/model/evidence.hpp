#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace unknot {

/// A copy of an input's name that lasts as long as the program. There is one for each input.
std::string_view lasting_name(std::string_view file);

/// A line of an input. `file` is a `lasting_name`, so a Source is cheap to copy and never dangles.
struct Source {
  std::string_view file{};
  std::size_t line = 0;

  bool operator==(const Source&) const = default;
};

/// "file:line", or the file alone if the line is 0.
std::string to_string(const Source& source);

/// How far a statement in a report can be trusted.
enum class Basis { logged, inferred, unknown };

std::string_view name_of(Basis basis);

struct Claim {
  Basis basis = Basis::unknown;
  std::string text{};
  std::vector<Source> sources{};
  bool is_detail = false;  ///< A reader in a hurry can do without it.
};

struct Warning {
  std::string code{};  ///< Stable, for scripts.
  std::string text{};
  Source source{};
  std::string quote{};  ///< Text from a log, kept apart so that --redact can leave it out.

  [[nodiscard]] std::string message() const { return quote.empty() ? text : text + ": " + quote; }
};

}  // namespace unknot
