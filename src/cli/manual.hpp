#pragma once

// The man page and the completion scripts, written from the flags that the program really has.

#include <string>
#include <vector>

namespace unknot::cli {

struct Flag {
  std::vector<std::string> names{};  ///< "-o", "--output"
  std::string argument{};            ///< "FILE"; empty if it takes none.
  std::string help{};
  std::vector<std::string> choices{};
};

struct Subcommand {
  std::string name{};
  std::string summary{};
  std::vector<std::string> examples{};
  std::vector<std::string> choices{};  ///< For its argument, if that is not a file.
  std::vector<Flag> flags{};
};

std::string man_page(const std::vector<Subcommand>& commands);
std::string bash_completion(const std::vector<Subcommand>& commands);
std::string zsh_completion(const std::vector<Subcommand>& commands);

}  // namespace unknot::cli
