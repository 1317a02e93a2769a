#pragma once

#include <stdexcept>

namespace unknot::io {

/// The message names the file, the cause and what to do.
struct ReadError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct WriteError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace unknot::io
