#pragma once

// A change as code in the application's own framework. Where that is not known, there is none.

#include "remedy/writing/advice.hpp"
#include "remedy/writing/listing.hpp"

namespace unknot::remedy {

/// One transaction that a change touches.
struct ChangedTransaction {
  const Change& change;
  const std::vector<ListedLine>& before;
  const std::vector<ListedLine>& after;
};

/// Each sets the `code` and `language` of `advice`.
void add_sketch(const ChangedTransaction& transaction, const Application& application,
                Advice& advice);
void add_isolation_sketch(const Application& application, Advice& advice);
void add_retry_sketch(const Application& application, Advice& advice);

}  // namespace unknot::remedy
