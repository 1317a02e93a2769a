#pragma once

#include <functional>
#include <string>
#include <vector>

namespace unknot::parsers {

struct BaselineHandlers {
  std::function<void(const std::string&)> fingerprint;
  std::function<void(const std::string&)> statement;  ///< Of a deadlock's side, or of a victim.
  std::function<void(const std::vector<std::string>&)> tables;  ///< Of one entry.
};

/// Reads an earlier JSON report of `command`, "analyze" or "lint", of any size. Throws InputError
/// or io::ReadError.
void read_baseline(const std::string& path, std::string_view command,
                   const BaselineHandlers& handlers);

}  // namespace unknot::parsers
