#pragma once

// Shards, and the tables of each month, are copies of one table whose names differ in a number.

#include <string>
#include <string_view>
#include <vector>

namespace unknot {

/// "orders_#" for orders_0417, and "wp_#_posts" for wp_7_posts; any other name is its own family's.
/// Fingerprints are built on it, so it can never change.
std::string family_name(std::string_view name);

/// The numbers that `family_name` takes out.
std::vector<std::string_view> shard_of(std::string_view name);

/// `name` with the numbers of the table `to`, if it has those of `from`: what stock_03 is to
/// orders_03, stock_17 is to orders_17.
std::string in_shard_of(std::string_view name, std::string_view from, std::string_view to);

}  // namespace unknot
