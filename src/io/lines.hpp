#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace unknot::io {

/// A whole JSON export can be one line.
constexpr std::size_t max_line_bytes = std::size_t{64} * 1024 * 1024;

using LineHandler = std::function<void(std::string_view text, std::size_t number)>;

/// Calls `handle` with each line of `path`, unpacked, in UTF-8, without its BOM or line end.
void for_each_line(const std::string& path, const std::string& encoding, const LineHandler& handle);

/// The same lines as one string, for small files.
std::string read_text(const std::string& path, const std::string& encoding = {});

}  // namespace unknot::io
