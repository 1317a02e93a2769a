#pragma once

#include <unordered_map>

#include "model/activity.hpp"

namespace unknot::lint {

/// The locks of GET_LOCK are a session's. They are usually taken before BEGIN, and outlast COMMIT.
class NamedLocks {
 public:
  /// Puts the statements that took those which its session still has before its own.
  void carry_into(AppTransaction& transaction);

 private:
  struct Held {
    std::string name;
    AppStatement statement;
    std::size_t uses = 0;
  };

  static void follow(const AppStatement& statement, std::vector<Held>& held);

  std::unordered_map<std::string, std::vector<Held>> by_session_;
};

}  // namespace unknot::lint
