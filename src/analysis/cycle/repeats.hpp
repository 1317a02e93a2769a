#pragma once

#include <vector>

#include "model/report.hpp"

namespace unknot::analysis {

/// Each deadlock once, in order of first appearance and in its most complete printing. The status
/// repeats one at every poll, and MySQL's JSON sink splits one between two files.
std::vector<Report> without_repeats(std::vector<Report> reports);

}  // namespace unknot::analysis
