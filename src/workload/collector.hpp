#pragma once

// The transactions of whole logs, one after another and in bounded memory.

#include <map>

#include "locking/model.hpp"
#include "workload/gatherer.hpp"
#include "workload/test_runs.hpp"

namespace unknot::workload {

class Collector {
 public:
  static constexpr std::size_t max_statements = 20'000;
  static constexpr std::size_t max_open = 20'000;
  static constexpr std::size_t max_open_bytes = std::size_t{32} * 1024 * 1024;

  Collector(const locking::LockModel& model, std::function<void(AppTransaction)> sink)
      : model_(model), sink_(std::move(sink)) {}
  Collector(const Collector&) = delete;
  Collector& operator=(const Collector&) = delete;

  /// The next part of a log.
  void add(AppLog log);
  /// Ends all that is open, at the end of a file.
  void flush();

  /// How many transactions a limit cut in two.
  [[nodiscard]] std::size_t cut_short() const { return cut_short_; }
  /// Whether any log so far has shown where a transaction ends.
  [[nodiscard]] bool saw_an_end() const { return saw_an_end_; }

 private:
  struct Worker {
    std::string message_id{};
    bool has_message = false;
    std::string channel{};  ///< Of its last statement.
  };

  /// What is known of one program's output.
  struct Output {
    Gatherer gatherer;
    std::unordered_map<SharedText, Worker> threads{};
  };

  void add(Output& output, Event& event);
  void add_statement(Output& output, Event& event);
  void begin(Output& output, AppTransaction& transaction, const std::string& channel);
  static void change_message(Output& output, const Event& event);
  void hand_over(AppTransaction& transaction);
  void close_the_idle();

  const locking::LockModel& model_;
  std::function<void(AppTransaction)> sink_;
  std::map<std::string, Output> outputs_;
  TestRuns tests_;
  std::size_t open_ = 0;
  std::size_t open_bytes_ = 0;
  std::size_t cut_short_ = 0;
  bool is_short_of_room_ = false;
  bool saw_an_end_ = false;
};

}  // namespace unknot::workload
