#pragma once

// The lab's front door: runs scenarios on real servers, and knows no remedy by name.

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lab/plans.hpp"
#include "lab/private_servers.hpp"
#include "lab/reference.hpp"
#include "lab/replay.hpp"

namespace unknot::lab {

struct LabOptions {
  std::optional<MysqlAddress> mysql{};  ///< A server that is not named is started privately.
  std::optional<RedisAddress> redis{};
  std::string mysqld{};
  std::vector<std::string> mysqld_options{};
  std::string database{};
  bool keep = false;
  std::function<void(const std::string&)> tell{};  ///< What is left behind, by wish or by failure.
};

/// How many of the interleavings to run.
enum class Depth {
  glance,        ///< A few dozen, or a few after the first deadlock.
  until_failed,  ///< All, or a few after the first deadlock.
  all,
};

/// All of its calls throw Unrunnable for a scenario that cannot be run, and ServerError.
class Lab {
 public:
  using ProgressHandler = std::function<void(double fraction)>;

  explicit Lab(const LabOptions& options);

  [[nodiscard]] ServerVersion version();
  /// "MySQL 8.4.2"
  [[nodiscard]] std::string server_version();
  /// Those of the server's settings that can change a verdict, where they are not the usual.
  [[nodiscard]] std::vector<std::string> notable_settings();

  /// The first run that deadlocks in a way that `accept` takes: the scenario's own schedule or,
  /// with `explore`, any interleaving.
  std::optional<Run> provoke(const Scenario& scenario, bool explore,
                             const std::function<bool(const Run&)>& accept);

  /// Runs the scenario's schedule and no further, and rolls it back. That is quick, since nothing
  /// has to be put back.
  Run probe(const Scenario& scenario);

  SerialResults reference_for(const Scenario& scenario);

  /// Runs the interleavings.
  Trial explore(const Scenario& scenario, const SerialResults& reference, Depth depth,
                const ProgressHandler& progress);

  /// That, and then each fault.
  Trial examine(const Scenario& scenario, const SerialResults& reference, Depth depth,
                const ProgressHandler& progress);

  LoadResult measure(const Scenario& scenario, const ProgressHandler& progress);

  Throughput replay_at_once(const Scenario& scenario, const Batches& batches,
                            const ProgressHandler& progress);
  std::vector<SerialEffect> replay_in_turn(const Scenario& scenario, const Batches& batches);

  /// Leaves the schema and the Redis keys as they are, and private servers running; says where.
  void keep();

  [[nodiscard]] const std::string& database() const { return sandbox_.database(); }

 private:
  void check(DataVerdict& verdict, const Run& run, const Scenario& scenario,
             const SerialResults& reference);
  void load(const Scenario& scenario);
  Run run(const RunPlan& plan, const Scenario& scenario);

  LabOptions options_;
  std::unique_ptr<PrivateMysql> private_mysql_;
  std::unique_ptr<PrivateRedis> private_redis_;
  Sandbox sandbox_;
  std::unique_ptr<Workers> workers_;  ///< Null after a run that failed, which leaves them anywhere.
  bool dirty_ = false;                ///< A run has committed.
};

}  // namespace unknot::lab
