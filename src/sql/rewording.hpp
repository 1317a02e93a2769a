#pragma once

// A change of a tree, carried over to the text that its author wrote.

#include "sql/tree.hpp"

namespace unknot::sql {

/// `text` says `before`, but perhaps for some values. Gives it with only those words changed in
/// which `after` differs, or else `after` as it is printed.
std::string reworded(std::string_view text, const Statement& before, const Statement& after);

}  // namespace unknot::sql
