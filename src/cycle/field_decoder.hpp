#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/schema.hpp"

namespace unknot::cycle {

/// The value of a column as SQL prints it, from its bytes in an InnoDB record. Nothing if the
/// bytes cannot be of that type, which means that the schema is not this table's.
std::optional<std::string> decode_field(std::string_view bytes, const Column& column);

/// Whether SQL writes values of this column in quotes.
bool is_quoted(const Column& column);

}  // namespace unknot::cycle
