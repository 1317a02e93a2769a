#pragma once

#include <functional>
#include <string>

namespace unknot::io {

/// Visits the regular files under `root`, in the order of their names. It passes over links, hidden
/// and vendored folders, and what a .gitignore of the checkout excludes. Throws ReadError.
void walk_source(const std::string& root,
                 const std::function<void(const std::string& path)>& visit);

/// False if it cannot be read, or is larger than `max_bytes`.
bool read_small_file(const std::string& path, std::size_t max_bytes, std::string& into);

}  // namespace unknot::io
