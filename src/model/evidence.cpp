#include "model/evidence.hpp"

#include <mutex>
#include <set>

#include "model/text.hpp"

namespace unknot {

std::string_view lasting_name(std::string_view file) {
  static std::set<std::string> names;
  static std::mutex guard;
  const std::scoped_lock lock(guard);
  return *names.emplace(file).first;
}

std::string to_string(const Source& source) {
  if (source.line == 0) return std::string(source.file);
  return concat({source.file, ":", std::to_string(source.line)});
}

std::string_view name_of(Basis basis) {
  switch (basis) {
    case Basis::logged: return "logged";
    case Basis::inferred: return "inferred";
    case Basis::unknown: break;
  }
  return "unknown";
}

}  // namespace unknot
