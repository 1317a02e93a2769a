#pragma once

// The safety net. It looks in the bytes for any sign of a deadlock, whatever the format, and asks
// whether a parser has accounted for it.

#include "parsers/survey.hpp"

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

/// The first that no parser has accounted for.
std::optional<Sign> first_unread_sign(const Survey& survey, const Rules& rules);

}  // namespace unknot::parsers
