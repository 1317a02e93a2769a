#pragma once

// Whether a fix brings a deadlock of its own: with another kind of transaction, or with itself.

#include <memory>

#include "remedy/catalogue.hpp"

namespace unknot::remedy {

/// `scenario`, with the tables and rows of `others` too, and those of its actors that are `chosen`.
Scenario joined(Scenario scenario, const Scenario& others, const std::vector<std::size_t>& chosen);

/// Only those two of its actors. They may be one, which then runs twice.
Scenario pair_in(Scenario scenario, std::size_t a, std::size_t b);

/// Two that can deadlock after some edits, and could not before.
struct Clash {
  std::string name;                      ///< Of the second.
  std::optional<std::size_t> bystander;  ///< If it is one that the edits leave as it is.
};

/// As the lock model sees it. The first `parties` actors are not tried against each other.
std::vector<Clash> clashes_of(const Subject& subject, const Edits& edits,
                              std::size_t parties = SIZE_MAX);

/// A fix, with the code of each bystander that has to follow it.
struct Proposal {
  std::shared_ptr<const Subject> subject;
  Fix fix;
  std::vector<Clash> clashes{};  ///< Those that are left.
};

/// `fix` is what `remedy` makes of `subject`. A server has seen it clash with the bystanders that
/// are `seen`.
Proposal widened(const Remedy& remedy, const std::shared_ptr<const Subject>& subject,
                 const Fix& fix, const std::vector<std::string>& seen = {});

}  // namespace unknot::remedy
