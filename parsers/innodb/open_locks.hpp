#pragma once

#include <vector>

#include "model/lock.hpp"

namespace unknot::parsers {

struct OpenLocks {
  std::vector<Lock> locks{};
  bool complete = true;  ///< InnoDB prints ten for each transaction.
};

/// Those of the TRANSACTIONS section of a status, with innodb_status_output_locks on.
OpenLocks read_open_locks(std::string_view status);

}  // namespace unknot::parsers
