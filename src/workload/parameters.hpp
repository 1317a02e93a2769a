#pragma once

// Which of a transaction's literals are one value, and where each value comes from.

#include "workload/kind.hpp"

namespace unknot::workload {

/// `statements` have their plans and pieces, and each of `runs` has all their literals in order.
/// `count` is how often that code ran.
Form form_of(std::vector<FormStatement> statements, const std::vector<Values>& runs,
             std::size_t count);

}  // namespace unknot::workload
