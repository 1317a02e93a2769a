#pragma once

#include <optional>

#include "app/options.hpp"

namespace unknot::cli {

struct Invocation {
  bool (*command)(const app::Options&) = nullptr;  ///< Null if there is nothing more to do.
  app::Options options{};
  bool bad_usage = false;
};

/// Answers --help and the like itself, and says what is wrong with bad usage.
Invocation parse_arguments(int argc, char** argv);

}  // namespace unknot::cli
