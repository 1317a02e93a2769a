#pragma once

#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <thread>
#include <vector>

#include "lab/consumer.hpp"

namespace unknot::lab {

/// Consumers on threads of their own, so that one can wait for a lock while the others go on. The
/// server itself is asked whether a step is waiting: no sleep decides an outcome.
class Workers {
 public:
  struct Finished {
    std::size_t worker;
    Progress progress;
  };

  explicit Workers(Sandbox& sandbox) : sandbox_(sandbox) {}
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers();

  /// Connects more consumers, up to `count`.
  void hire(std::size_t count);
  /// Only to be used while it has no step in flight.
  Consumer& consumer(std::size_t worker) { return workers_[worker]->consumer; }

  void start_step(std::size_t worker);
  /// Returns once every step in flight has finished or is waiting for a row lock.
  std::vector<Finished> settle();
  /// Returns once some step has finished, as when the server picks a victim.
  std::vector<Finished> await_any();

 private:
  struct Worker {
    explicit Worker(const Sandbox& sandbox) : consumer(sandbox) {}
    Consumer consumer;
    bool asked = false;
    bool in_flight = false;
    std::optional<Progress> result;
    std::exception_ptr failure;
    std::thread thread;
  };

  void serve(Worker& worker);
  std::set<std::uint64_t> listed_waiters();
  bool all_wait(const std::set<std::uint64_t>& connections, bool overdue);
  /// Moves results to `finished`, and returns the connections that are still at work.
  std::set<std::uint64_t> collect(std::vector<Finished>& finished,
                                  std::chrono::microseconds patience, bool wait_for_all);

  Sandbox& sandbox_;
  std::vector<std::unique_ptr<Worker>> workers_;
  std::mutex mutex_;
  std::condition_variable asked_;
  std::condition_variable answered_;
  bool closing_ = false;
  bool has_had_readers_ = false;  ///< That waited, and that the status left out.
  bool lists_waits_ = true;
  std::chrono::steady_clock::time_point last_table_read_;
};

/// The threads that SHOW ENGINE INNODB STATUS shows waiting for a lock right now.
std::set<std::uint64_t> waiting_threads(std::string_view status);

std::string innodb_status(Connection& connection);

}  // namespace unknot::lab
