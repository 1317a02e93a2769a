#pragma once

#include <functional>

#include "parsers/input.hpp"

namespace unknot::reading {

/// Is given what a part has, and how many bytes that was.
using PartHandler = std::function<void(parsers::Parsed, std::size_t bytes)>;

/// Parses all of an input, and holds only two parts of it at a time. `handle` gets them in order,
/// one at a time, but on either of two threads. Returns the last, with the verdict.
parsers::Input read_in_parts(const std::string& path, const std::string& encoding,
                             const parsers::Rules& rules, const PartHandler& handle);

}  // namespace unknot::reading
