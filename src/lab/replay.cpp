#include "lab/replay.hpp"

#include <deque>
#include <future>
#include <thread>

#include "lab/consumer.hpp"
#include "lab/interrupt.hpp"
#include "model/text.hpp"

namespace unknot::lab {
namespace {

constexpr std::size_t client_count = 8;

/// Returns how its last step that failed did so.
Progress run_through(Consumer& consumer, const Actor& actor, std::chrono::microseconds pause) {
  constexpr int max_conflicts = 20;
  Progress failure = Progress::stepped;
  consumer.deliver(actor, actor.message_id);
  for (int conflicts = 0; consumer.next() != nullptr;) {
    std::this_thread::sleep_for(pause);
    const Progress progress = consumer.advance();
    if (progress != Progress::stepped) failure = progress;
    if (progress == Progress::conflict && ++conflicts == max_conflicts) consumer.abandon();
  }
  return failure;
}

std::vector<std::size_t> victims_among(Consumer& consumer, const Scenario& scenario,
                                       std::span<const std::size_t> batch) {
  constexpr int max_attempts = 20;
  const ConnectorThread connector;
  std::vector<std::size_t> victims;
  for (std::size_t i = 0; i < batch.size() && !interrupted(); i += client_count) {
    try {
      for (int attempt = 0; attempt < max_attempts &&
                            run_through(consumer, scenario.actors[batch[i]],
                                        std::chrono::milliseconds(1)) >= Progress::deadlock;
           ++attempt)
        victims.push_back(batch[i]);
    } catch (const Unrunnable&) {
      continue;  // Others have changed its rows so that it fails, as it might in the application.
    }
  }
  return victims;
}

/// Those numbers go on from one run to the next.
TableContents comparable(TableContents contents, const TableContents& initial,
                         const Scenario& scenario) {
  for (const Table& table : scenario.tables) {
    std::vector<ResultRow>& rows = contents[table.name];
    const auto column = static_cast<std::size_t>(
        std::ranges::find_if(table.columns, &Column::auto_increment) - table.columns.begin());
    std::set<std::optional<std::string>> old;
    for (const ResultRow& row : initial.at(table.name)) {
      if (column < row.size()) old.insert(row[column]);
    }
    for (ResultRow& row : rows) {
      if (column < row.size() && !old.contains(row[column])) row[column].reset();
    }
    std::ranges::sort(rows);
  }
  return contents;
}

}  // namespace

Throughput replay_at_once(const Scenario& scenario, const Batches& batches, Sandbox& sandbox,
                          const std::function<void(double)>& progress) {
  std::deque<Consumer> consumers;
  for (std::size_t i = 0; i < client_count; ++i)
    consumers.emplace_back(sandbox, true).set_up_for(scenario);
  Throughput result;
  for (const std::vector<std::size_t>& batch : batches) {
    progress(static_cast<double>(&batch - batches.data()) / static_cast<double>(batches.size()));
    sandbox.reset();
    const auto start = std::chrono::steady_clock::now();
    std::vector<std::future<std::vector<std::size_t>>> clients;
    for (std::size_t i = 0; i < std::min(client_count, batch.size()); ++i) {
      clients.push_back(std::async(std::launch::async, victims_among, std::ref(consumers[i]),
                                   std::cref(scenario), std::span(batch).subspan(i)));
    }
    for (auto& client : clients) append(result.victims, client.get());
    result.seconds +=
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    result.transactions += batch.size();
    check_interrupt();
  }
  return result;
}

std::vector<SerialEffect> replay_in_turn(const Scenario& scenario, const Batches& batches,
                                         Sandbox& sandbox) {
  Consumer consumer(sandbox);
  consumer.set_up_for(scenario);
  sandbox.refill();
  const TableContents initial = sandbox.snapshot(scenario.tables);
  const TableContents untouched = comparable(initial, initial, scenario);
  std::vector<SerialEffect> effects;
  for (const std::vector<std::size_t>& batch : batches) {
    check_interrupt();
    SerialEffect& effect = effects.emplace_back();
    try {
      for (const std::size_t actor : batch) {
        if (run_through(consumer, scenario.actors[actor], {}) != Progress::stepped)
          effect.refusals.push_back(actor);
      }
    } catch (const Unrunnable& error) {
      effect.failure = error.remark;
    }
    effect.contents = comparable(sandbox.snapshot(scenario.tables), initial, scenario);
    effect.changed_rows = effect.contents != untouched;
    sandbox.refill();
  }
  return effects;
}

}  // namespace unknot::lab
