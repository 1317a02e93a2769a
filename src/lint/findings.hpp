#pragma once

// What the rules' findings have in common.

#include "model/baseline.hpp"
#include "model/lint.hpp"

namespace unknot::lint {

constexpr std::size_t max_witnesses = 3;

/// Of its rule, tables, columns and terms. Users keep these in baselines, so what goes in
/// must never change; docs/lint.md lists it.
std::string fingerprint_of(const Finding& finding, const Naming& naming = {});

/// Adds `finding`, or its count and witnesses to the one that has its fingerprint.
void merge_into(std::vector<Finding>& findings, Finding finding);

/// Says so, if the witness was only taken to be a transaction.
void doubt_the_bounds(Finding& finding, Basis transaction);

/// "batch_name", or "(user_id, day)"
std::string key_name(const std::vector<std::string>& columns);

/// Whether they have the same statements, but for their values.
bool are_alike(const Witness& a, const Witness& b);

}  // namespace unknot::lint
