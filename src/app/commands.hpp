#pragma once

// One pipeline for each command. Each returns whether its gate held.

#include "app/options.hpp"

namespace unknot::app {

bool analyze(const Options& options);
bool verify(const Options& options);
bool plan(const Options& options);
bool lint(const Options& options);
bool locks(const Options& options);
bool watch(const Options& options);
bool explain(const Options& options);

/// The ids that `explain` has a page for.
std::vector<std::string> page_ids();

}  // namespace unknot::app
