#pragma once

// A change as code in the application's own framework. Where that is not known, there is none.

#include "remedy/writing/advice.hpp"
#include "remedy/writing/listing.hpp"

namespace unknot::remedy {

struct ChangedTransaction {
  std::string owner;
  std::vector<ListedLine> lines;
};

struct ChangedCode {
  const Fix& fix;
  std::vector<ChangedTransaction> transactions;
  bool sets_the_level;
  bool splits;
  bool sorts;
};

/// Each sets the `code` and `language` of `advice`.
void add_sketch(const ChangedCode& code, const Application& application, Advice& advice);
void add_retry_sketch(const Application& application, Advice& advice);

}  // namespace unknot::remedy
