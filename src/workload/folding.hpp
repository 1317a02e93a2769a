#pragma once

// Loops, found as repeats in a transaction's statements.

#include <cstdint>
#include <vector>

namespace unknot::workload {

struct Folding {
  std::vector<std::uint64_t> shapes{};   ///< With one turn of each loop.
  std::vector<std::size_t> positions{};  ///< Among those, of each statement that was sent.
};

/// A B C B C D gives A B C D, and so does A B C D.
Folding fold(const std::vector<std::uint64_t>& shapes);

}  // namespace unknot::workload
