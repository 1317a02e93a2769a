#include "model/call_site.hpp"

#include <fmt/core.h>

#include <span>

#include "model/text.hpp"

namespace unknot {

namespace {

std::string without_package(const std::string& function) {
  return function.substr(function.rfind('.', function.rfind('.') - 1) + 1);
}

}  // namespace

std::string to_string(const CodeLine& line) {
  if (line.path.empty()) return line.function;
  return line.line == 0 ? line.path : fmt::format("{}:{}", line.path, line.line);
}

std::string to_string(const CallSite& site) {
  constexpr std::size_t max_others = 4;
  std::vector<std::string> parts;
  if (!site.name.empty()) parts.push_back("in " + site.name);
  for (const CodeLine& line : site.lines) {
    parts.push_back(concat({&line == site.lines.data() ? "at " : "from ", to_string(line)}));
    if (!line.path.empty() && !line.function.empty() && line.function != site.name)
      parts.back() += " (" + without_package(line.function) + ")";
  }
  for (const CodeLine& other :
       std::span(site.others).first(std::min(site.others.size(), max_others)))
    parts.push_back(concat({other.path.empty() ? "or in " : "or at ", to_string(other)}));
  if (site.others.size() > max_others)
    parts.push_back("or at " + counted(site.others.size() - max_others, "other place"));
  return join(parts, ", ");
}

std::string without_home(std::string_view text) {
  std::string result(text);
  for (const std::string_view homes : {"/home/", "/Users/", "\\Users\\"}) {
    for (std::size_t at = result.find(homes); at != std::string::npos;
         at = result.find(homes, at)) {
      const std::size_t end = result.find_first_of("/\\", at + homes.size());
      result.replace(at, end - at, at == 0 || result[at - 1] == ':' ? "~" : "/~");
    }
  }
  return result;
}

}  // namespace unknot
