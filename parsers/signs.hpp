#pragma once

// Signs of a deadlock in bytes of any format.

#include <optional>

#include "model/evidence.hpp"

namespace unknot::parsers {

struct Sign {
  enum class Kind {
    error,      ///< A victim's, by its words, its code or its name.
    report,     ///< One of InnoDB's headings.
    packed,     ///< Compressed data in the middle of the text, which may hold anything.
    wide_text,  ///< The word "deadlock" in UTF-16.
  };

  Kind kind;
  Source source;
};

/// Whether `text` has a victim's error in any of the server's languages, or its code or its name.
bool tells_of_a_victim(std::string_view text);

/// Whether `line` is the start of a packed file, or of one in UTF-16.
bool starts_another_file(std::string_view line);

/// `binary` says whether there is any NUL near, as there is in packed data and UTF-16.
std::optional<Sign::Kind> sign_in(std::string_view text, bool binary);

}  // namespace unknot::parsers
