#pragma once

#include <string>
#include <vector>

#include "analysis/analyze.hpp"
#include "model/scenario.hpp"

namespace unknot::app {

/// What to read and how, as the user typed it.
struct InputOptions {
  std::vector<std::string> paths{};  ///< Files, folders and "-"; standard input if there are none.
  std::vector<std::string> schemas{};
  std::vector<std::string> log_formats{};
  std::string p6spy_format{};
  std::string encoding{};
  std::vector<std::string> zones{};  ///< "ZONE" or "FILE=ZONE"
  std::optional<double> max_skew_seconds{};
  std::string since{};
  std::string until{};
  std::vector<std::string> tables{};
  std::string trace{};
  std::string message{};
};

struct Inputs {
  Analysis analysis{};
  Schema schema{};
  std::vector<Scenario> scenarios{};
};

/// Reads everything, and analyses what are logs. Throws InputError or io::ReadError.
Inputs read_inputs(const InputOptions& options, bool tell_all);

}  // namespace unknot::app
