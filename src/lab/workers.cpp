#include "lab/workers.hpp"

#include <fmt/core.h>

#include <utility>

#include "lab/interrupt.hpp"
#include "model/text.hpp"

namespace unknot::lab {

using namespace std::chrono_literals;

std::string innodb_status(Connection& connection) {
  return connection.run("SHOW ENGINE INNODB STATUS").at(0).at(2).value_or("");
}

std::set<std::uint64_t> waiting_threads(std::string_view status) {
  std::set<std::uint64_t> threads;
  bool listed = false;  // The last deadlock, further up, has LOCK WAIT lines too.
  bool waiting = false;
  for (const std::string_view line : split(status, '\n')) {
    if (line.starts_with("---TRANSACTION ")) {
      listed = true;
      waiting = false;
    } else if (listed && line.starts_with("LOCK WAIT ")) {
      waiting = true;
    } else if (line.starts_with("MySQL thread id ") || line.starts_with("MariaDB thread id ")) {
      const std::string_view number = line.substr(line.find("id ") + 3);
      if (waiting)
        threads.insert(to_number<std::uint64_t>(number.substr(0, number.find(','))).value_or(0));
      listed = waiting = false;  // What follows is the statement, which may say anything.
    }
  }
  return threads;
}

Workers::~Workers() {
  std::vector<std::uint64_t> stuck;
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
    for (const auto& worker : workers_) {
      if (worker->in_flight && !worker->result && !worker->failure)
        stuck.push_back(worker->consumer.connection_id());
    }
  }
  asked_.notify_all();
  for (const std::uint64_t id : stuck) {
    try {
      sandbox_.control().run(fmt::format("KILL {}", id));
    } catch (const std::exception&) {
      continue;  // It has ended by itself, or the server has.
    }
  }
  for (const auto& worker : workers_) worker->thread.join();
}

void Workers::hire(std::size_t count) {
  while (workers_.size() < count) {
    Worker& worker = *workers_.emplace_back(std::make_unique<Worker>(sandbox_));
    worker.thread = std::thread([this, &worker] { serve(worker); });
  }
}

void Workers::serve(Worker& worker) {
  const ConnectorThread connector;
  std::unique_lock lock(mutex_);
  while (true) {
    asked_.wait(lock, [&] { return worker.asked || closing_; });
    if (closing_) return;
    worker.asked = false;
    lock.unlock();
    std::optional<Progress> result;
    std::exception_ptr failure;
    try {
      result = worker.consumer.advance();
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    worker.result = result;
    worker.failure = failure;
    answered_.notify_one();
  }
}

void Workers::start_step(std::size_t worker) {
  {
    const std::scoped_lock lock(mutex_);
    workers_[worker]->asked = workers_[worker]->in_flight = true;
  }
  asked_.notify_all();
}

std::set<std::uint64_t> Workers::collect(std::vector<Finished>& finished,
                                         std::chrono::microseconds patience, bool wait_for_all) {
  check_interrupt();
  const auto answered = [](const auto& worker) { return worker->result || worker->failure; };
  const auto idle = [&](const auto& worker) { return !worker->in_flight || answered(worker); };
  std::unique_lock lock(mutex_);
  answered_.wait_for(lock, patience, [&] {
    return wait_for_all ? std::ranges::all_of(workers_, idle)
                        : std::ranges::any_of(workers_, answered);
  });
  std::set<std::uint64_t> at_work;
  for (std::size_t i = 0; i < workers_.size(); ++i) {
    Worker& worker = *workers_[i];
    if (worker.failure) std::rethrow_exception(worker.failure);
    if (const auto result = std::exchange(worker.result, std::nullopt)) {
      finished.push_back({i, *result});
      worker.in_flight = false;
    }
    if (worker.in_flight) at_work.insert(worker.consumer.connection_id());
  }
  return at_work;
}

std::vector<Workers::Finished> Workers::settle() {
  std::vector<Finished> finished;
  for (std::chrono::microseconds patience = 600us;;
       patience = std::min<std::chrono::microseconds>(patience * 2, 20ms)) {
    // In this order: a step that finishes after the status was taken may have freed the others.
    const std::set<std::uint64_t> at_work = collect(finished, patience, true);
    if (at_work.empty() || all_wait(at_work, patience > 4ms)) return finished;
  }
}

/// Nothing if the server has no such table, or keeps it from us.
std::set<std::uint64_t> Workers::listed_waiters() {
  std::set<std::uint64_t> waiting;
  if (!lists_waits_) return waiting;
  try {
    for (const ResultRow& row : sandbox_.control().run(
             "SELECT processlist_id FROM performance_schema.data_lock_waits JOIN "
             "performance_schema.threads ON thread_id = requesting_thread_id"))
      waiting.insert(to_number<std::uint64_t>(row.at(0).value_or("")).value_or(0));
  } catch (const SqlError&) {
    lists_waits_ = false;
  }
  return waiting;
}

/// MySQL leaves out of its status a transaction that has only read. INNODB_TRX has those too, but
/// is refreshed only after 100 ms without a reader, so it is the last resort.
bool Workers::all_wait(const std::set<std::uint64_t>& connections, bool overdue) {
  std::set<std::uint64_t> waiting = waiting_threads(innodb_status(sandbox_.control()));
  if (std::ranges::includes(waiting, connections)) return true;
  if (overdue || has_had_readers_) waiting.merge(listed_waiters());
  if (std::ranges::includes(waiting, connections)) {
    has_had_readers_ = true;
    return true;
  }
  if (!overdue || std::chrono::steady_clock::now() < last_table_read_ + 110ms) return false;
  for (const ResultRow& row :
       sandbox_.control().run("SELECT trx_mysql_thread_id FROM information_schema.INNODB_TRX WHERE "
                              "trx_state = 'LOCK WAIT'")) {
    waiting.insert(to_number<std::uint64_t>(row.at(0).value_or("")).value_or(0));
  }
  last_table_read_ = std::chrono::steady_clock::now();
  return std::ranges::includes(waiting, connections);
}

std::vector<Workers::Finished> Workers::await_any() {
  std::vector<Finished> finished;
  while (finished.empty()) collect(finished, 50ms, false);
  std::ranges::copy(settle(), std::back_inserter(finished));
  return finished;
}

}  // namespace unknot::lab
