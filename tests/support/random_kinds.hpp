#pragma once

// Seeded transactions of a small application, in the spellings of several ORMs.

#include "model/scenario.hpp"

namespace unknot::test {

/// A value that the code has only from a read.
struct ReadValue {
  std::size_t actor;
  std::string value;
  std::string read;  ///< What that read ends in, as `sql::signature_of` has it.
};

struct RandomKinds {
  Scenario scenario;
  std::vector<ReadValue> read_values{};
};

RandomKinds random_kinds(unsigned seed);

}  // namespace unknot::test
