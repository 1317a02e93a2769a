#include "app/options.hpp"

#include "model/text.hpp"

namespace unknot::app {

bool names_file(std::string_view wanted, std::string_view file) {
  return file == wanted || file.ends_with(concat({"/", wanted}));
}

std::string InputOptions::encoding_of(std::string_view file) const {
  std::string of_all;
  for (const std::string& argument : encodings) {
    const std::size_t equals = argument.rfind('=');
    if (equals == std::string::npos) {
      of_all = argument;
    } else if (names_file(std::string_view(argument).substr(0, equals), file)) {
      return argument.substr(equals + 1);
    }
  }
  return of_all;
}

}  // namespace unknot::app
