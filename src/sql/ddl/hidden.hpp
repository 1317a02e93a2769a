#pragma once

#include <set>

#include "sql/ddl/store.hpp"

namespace unknot::sql::ddl {

/// Notices the statements that may run DDL at one remove. Such DDL nearly always stands behind a
/// condition on the server's state, so it is reported and not applied.
class HiddenDdl {
 public:
  /// Is given each statement that is not DDL itself. Throws Unclear.
  void check(Tokens statement, Store& store, const DdlSession& session);

 private:
  [[nodiscard]] bool carries_ddl(Tokens tokens) const;

  std::set<std::string> variables_;  ///< Those that may hold DDL.
};

}  // namespace unknot::sql::ddl
