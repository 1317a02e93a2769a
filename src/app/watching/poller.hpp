#pragma once

#include <chrono>
#include <optional>

#include "lab/observer.hpp"
#include "parsers/input.hpp"
#include "sql/catalog.hpp"

namespace unknot::app {

/// Asks a server for its status again and again, across restarts. The status shows only the latest
/// deadlock, so it also says how many the server has counted that it never saw.
class Poller {
 public:
  /// Connects, and throws ServerError if it cannot. `name` is what its messages call the server.
  Poller(lab::MysqlAddress address, std::string name, std::chrono::duration<double> interval,
         bool from_start);

  /// The deadlock that is new, if it is time to look and there is one. It comes with the history of
  /// its threads, and its tables go into `schema`.
  /// With it come the views of the server's sessions, if any of them waits for a lock.
  parsers::Parsed poll(sql::Catalog& catalog);

  /// The latest statements of those that may be blockers. Their tables go into `schema`.
  std::vector<AppLog> history_for(const std::vector<Snapshot>& snapshots, sql::Catalog& catalog);

 private:
  using Clock = std::chrono::steady_clock;

  parsers::Parsed look(sql::Catalog& catalog);
  void count(const lab::Observation& seen, bool is_new);

  lab::MysqlAddress address_;
  std::string name_;
  Clock::duration interval_;
  std::optional<lab::Observer> observer_;
  Clock::time_point next_look_;
  std::optional<Report> latest_;
  std::size_t histories_ = 0;
  Clock::time_point server_started_;
  std::uint64_t accounted_for_ =
      0;  ///< Of the server's count: shown, said to be missed, or too early.
};

}  // namespace unknot::app
