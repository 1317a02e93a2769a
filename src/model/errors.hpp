#pragma once

#include <stdexcept>

namespace unknot {

/// Bad usage, or input that is missing, empty, unrecognised or past a limit. Exit 2.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// MySQL or Redis could not be started or reached, or went away. Exit 3.
struct ServerError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A signal asked us to stop. Thrown so that destructors remove what was created.
struct Interrupted : std::runtime_error {
  explicit Interrupted(int number) : std::runtime_error("interrupted"), signal(number) {}
  int signal;
};

}  // namespace unknot
