#pragma once

#include <map>

#include "model/app_log.hpp"

namespace unknot::reading {

/// Of a long stretch of log, keeps only what reaches past its edges: the end of each transaction
/// that was open before it, and the statements of each that is open after it.
class LooseEnds {
 public:
  void add(AppLog part);

  /// In the order of their lines.
  std::vector<AppLog> take();

 private:
  struct Channel {
    std::optional<Event> first_end{};
    std::optional<Event> last_use{};
    std::vector<Event> open{};
  };

  struct Log {
    AppLog heading{};
    std::map<std::string, Channel> channels{};
  };

  void add(Event event, Channel& channel);

  std::map<std::pair<std::string, std::size_t>, Log> logs_;  ///< By stream and serial.
  std::size_t held_ = 0;
};

}  // namespace unknot::reading
