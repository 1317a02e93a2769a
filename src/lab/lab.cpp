#include "lab/lab.hpp"

#include <fmt/core.h>

#include <utility>

#include "lab/interrupt.hpp"
#include "lab/load.hpp"
#include "model/text.hpp"

namespace unknot::lab {
namespace {

std::string order_of(const Run& run) {
  std::string order;
  for (const RunStep& step : run.steps) order += step.actor + ' ';
  return order;
}

}  // namespace

Lab::Lab(const LabOptions& options)
    : options_(options),
      private_mysql_(options.mysql ? nullptr
                                   : std::make_unique<PrivateMysql>(
                                         options.mysqld, options.mysqld_options, options.keep)),
      private_redis_(options.redis || !PrivateRedis::is_installed()
                         ? nullptr
                         : std::make_unique<PrivateRedis>(options.keep)),
      sandbox_(options.mysql ? *options.mysql : private_mysql_->address(),
               private_redis_ ? private_redis_->address() : options.redis, options.database) {
  if (options.mysql || options.redis) sandbox_.on_leftovers(options.tell);
}

ServerVersion Lab::version() {
  return parse_server_version(sandbox_.control().value("SELECT VERSION()"))
      .value_or(ServerVersion{});
}

std::string Lab::server_version() {
  const std::string version = sandbox_.control().value("SELECT VERSION()");
  return fmt::format("{} {}", contains(version, "MariaDB") ? "MariaDB" : "MySQL",
                     version.substr(0, version.find('-')));
}

std::vector<std::string> Lab::notable_settings() {
  std::vector<std::string> notable;
  for (const auto& [name, unusual] :
       {std::pair{"innodb_snapshot_isolation", "ON"}, {"innodb_deadlock_detect", "OFF"}}) {
    const std::vector<ResultRow> rows =
        sandbox_.control().run(fmt::format("SHOW VARIABLES LIKE '{}'", name));
    if (!rows.empty() && rows[0].at(1) == unusual)
      notable.push_back(fmt::format("{} = {}", name, unusual));
  }
  return notable;
}

void Lab::load(const Scenario& scenario) {
  if (std::exchange(dirty_, false)) sandbox_.reset();
  // MySQL wants a file for each partition.
  const bool has_partitions = std::ranges::any_of(
      scenario.tables, [](const Table& table) { return !table.partitioning.empty(); });
  if (private_mysql_ && has_partitions)
    sandbox_.control().run("SET GLOBAL innodb_file_per_table = 1");
  sandbox_.load(scenario);
}

Run Lab::run(const RunPlan& plan, const Scenario& scenario) {
  check_interrupt();
  if (!plan.only_schedule) sandbox_.reset();
  std::unique_ptr<Workers> workers =
      workers_ ? std::move(workers_) : std::make_unique<Workers>(sandbox_);
  dirty_ = true;
  Run result = run_plan(plan, scenario, sandbox_, *workers);
  workers_ = std::move(workers);
  dirty_ = result.committed;
  return result;
}

Run Lab::probe(const Scenario& scenario) {
  load(scenario);
  RunPlan plan = scheduled(scenario);
  plan.only_schedule = true;
  return run(plan, scenario);
}

std::optional<Run> Lab::provoke(const Scenario& scenario, bool explore,
                                const std::function<bool(const Run&)>& accept) {
  load(scenario);
  RepeatFilter repeats(scenario);
  for (const RunPlan& plan :
       explore ? interleavings(scenario).plans : std::vector{scheduled(scenario)}) {
    if (!repeats.is_new(plan)) continue;
    Run result = run(plan, scenario);
    repeats.note(plan, result);
    if (result.deadlocked && accept(result)) return result;
  }
  return std::nullopt;
}

SerialResults Lab::reference_for(const Scenario& scenario) {
  load(scenario);
  const TableContents initial = sandbox_.snapshot(scenario.tables);
  std::vector<RunPlan> plans = serial_orders(scenario);
  plans.insert(plans.begin(), plans.front());
  std::vector<TableContents> results;
  for (const RunPlan& plan : plans) {
    run(plan, scenario);
    results.push_back(sandbox_.snapshot(scenario.tables));
  }
  run({.slots = {0}}, scenario);
  return {scenario, initial, sandbox_.snapshot(scenario.tables), results};
}

void Lab::check(DataVerdict& verdict, const Run& run, const Scenario& scenario,
                const SerialResults& reference) {
  ++verdict.runs;
  if (!verdict.exact()) return;
  verdict.miscounts = reference.compare(sandbox_.snapshot(reference.tables()), scenario.split);
  if (!verdict.exact()) verdict.counter_example = run.steps;
}

Trial Lab::explore(const Scenario& scenario, const SerialResults& reference, Depth depth,
                   const ProgressHandler& progress) {
  constexpr std::size_t enough_once_failed = 12;
  constexpr std::size_t enough_at_first = 60;
  load(scenario);
  Plans explored = interleavings(scenario);
  if (!scenario.schedule.empty())
    explored.plans.insert(explored.plans.begin(), scheduled(scenario));
  Trial trial{.exhaustive = explored.exhaustive};
  std::set<std::string> seen;
  std::set<std::string> deadlocked;
  RepeatFilter repeats(scenario);
  for (const RunPlan& plan : explored.plans) {
    if (!repeats.is_new(plan)) continue;
    if (deadlocked.empty() ? depth == Depth::glance && seen.size() >= enough_at_first
                           : depth != Depth::all && seen.size() >= enough_once_failed) {
      trial.exhaustive = false;
      break;
    }
    progress(0.8 * static_cast<double>(&plan - explored.plans.data()) /
             static_cast<double>(explored.plans.size()));
    const Run result = run(plan, scenario);
    repeats.note(plan, result);
    check(trial.data[0], result, scenario, reference);
    seen.insert(order_of(result));
    if (result.deadlocked && deadlocked.empty()) trial.counter_example = result.until_deadlock();
    if (result.deadlocked) deadlocked.insert(order_of(result));
  }
  trial.interleavings = seen.size();
  trial.deadlocks = deadlocked.size();
  return trial;
}

Trial Lab::examine(const Scenario& scenario, const SerialResults& reference, Depth depth,
                   const ProgressHandler& progress) {
  Trial trial = explore(scenario, reference, depth, progress);
  for (const Fault fault : {Fault::mid_message, Fault::crash, Fault::duplicate}) {
    for (const RunPlan& plan : fault_plans(scenario, fault)) {
      DataVerdict& verdict = trial.data.at(static_cast<std::size_t>(fault));
      if (verdict.exact()) check(verdict, run(plan, scenario), scenario, reference);
    }
  }
  return trial;
}

LoadResult Lab::measure(const Scenario& scenario, const ProgressHandler& progress) {
  load(scenario);
  sandbox_.reset();
  dirty_ = true;
  return run_under_load(scenario, sandbox_, progress);
}

Throughput Lab::replay_at_once(const Scenario& scenario, const Batches& batches,
                               const ProgressHandler& progress) {
  load(scenario);
  dirty_ = true;
  return lab::replay_at_once(scenario, batches, sandbox_, progress);
}

std::vector<SerialEffect> Lab::replay_in_turn(const Scenario& scenario, const Batches& batches) {
  load(scenario);
  return lab::replay_in_turn(scenario, batches, sandbox_);
}

void Lab::keep() {
  sandbox_.keep();
  options_.tell(fmt::format("kept the schema {} and the Redis keys {}*", sandbox_.database(),
                            sandbox_.prefix()));
  if (private_mysql_) {
    options_.tell(fmt::format("MySQL is still running: mysql -u root -S {} {}; remove it with: {}",
                              shell_word(private_mysql_->socket()), shell_word(sandbox_.database()),
                              private_mysql_->keep()));
  }
  if (private_redis_) {
    options_.tell(fmt::format("Redis is still running: redis-cli -s {}; remove it with: {}",
                              shell_word(private_redis_->socket()), private_redis_->keep()));
  }
}

}  // namespace unknot::lab
