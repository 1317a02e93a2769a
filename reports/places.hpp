#pragma once

// The words for call sites that the formats share.

#include "model/advice.hpp"
#include "model/deadlock.hpp"
#include "reports/phrases.hpp"

namespace unknot::reports {

/// With its basis, unless that is logged.
std::string describe(const CallSite& site);

/// Empty if it is not known for sure.
std::string code_name_of(const Party& party);

/// Where each party waits, and where it took its lock.
TextRow places_of(const Deadlock& deadlock);

/// Where the edits go.
TextRow deeds_of(const std::vector<AdvisedEdit>& edits);

/// What would tell the places that are not known, and how the framework spells the edits.
TextRow hints_for(const std::vector<AdvisedEdit>& edits);

/// Both of those.
TextRow places_of(const std::vector<AdvisedEdit>& edits);

/// For a CI system, which knows only the files of the checkout. Nothing if no frame is in one.
std::optional<Source> checkout_line_of(const CallSite& site);

/// With each transaction named by its code too, where that is known.
std::string diff_of(const Advice& advice);

/// Empty if it is not known.
std::string code_name_of(const Witness& witness);

}  // namespace unknot::reports
