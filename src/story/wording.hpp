#pragma once

#include <string>
#include <vector>

#include "model/lock.hpp"

namespace unknot::story {

/// "batch_name = 'a' AND day = 3"; parts that nothing names stand alone.
std::string describe_key(const std::vector<KeyPart>& parts);

/// The row, gap or table that `lock` is on: "batch_name = 'a'", "the gap below id = 30".
std::string describe_target(const Lock& lock, bool with_primary_key = false);

/// "two", "three", ... "12"
std::string in_words(std::size_t number);

}  // namespace unknot::story
