#pragma once

#include <string>

#include "model/baseline.hpp"

namespace unknot::cycle {

/// What a fingerprint takes from a statement: "UPDATE msg [batch_name]". The WHERE decides which
/// locks are taken; the SET list does not, so it is left out.
///
/// It goes by tokens, not by the syntax tree, and nothing else may use it. The parser is free to
/// read more statements in each release, but this must give the same for the same text for ever.
std::string statement_terms(std::string_view text, const Naming& naming);

}  // namespace unknot::cycle
