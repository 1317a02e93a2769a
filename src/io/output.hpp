#pragma once

#include <string>
#include <string_view>

namespace unknot::io {

/// Writes to `path`, or to standard output if it is empty or "-". A regular file is replaced only
/// once all of `text` is on disk.
void write_output(const std::string& path, std::string_view text);

}  // namespace unknot::io
