#include "lab/load.hpp"

#include <fmt/core.h>

#include <atomic>
#include <future>
#include <mutex>
#include <thread>

#include "lab/consumer.hpp"
#include "lab/interrupt.hpp"

namespace unknot::lab {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::size_t consumer_count = 8;
constexpr auto duration = 2s;
constexpr auto redis_lock_timeout = 500ms;

struct Shared {
  const Scenario& scenario;
  Clock::time_point end;
  std::map<std::string, std::mutex> lanes{};
  std::atomic<std::size_t> next{0};
  std::atomic<std::size_t> done{0};
  std::atomic<std::size_t> deadlocks{0};
  std::atomic<std::size_t> retries{0};

  [[nodiscard]] bool running() const { return Clock::now() < end && !interrupted(); }
};

/// Returns whether the delivery succeeded.
bool handle(Consumer& consumer, Shared& shared) {
  for (auto last_move = Clock::now(); consumer.next() != nullptr;) {
    const Progress progress = consumer.advance();
    if (progress == Progress::conflict) ++shared.retries;
    if (progress == Progress::lock_busy) {
      std::this_thread::sleep_for(200us);
    } else {
      last_move = Clock::now();
    }
    const bool stuck =
        progress >= Progress::deadlock || Clock::now() - last_move > redis_lock_timeout;
    if (!stuck && shared.running()) continue;
    shared.deadlocks += progress >= Progress::deadlock ? 1 : 0;
    shared.retries += stuck ? 1 : 0;
    consumer.abandon();
    return false;
  }
  return true;
}

/// Takes the consumer over, so that if it fails its connection closes and frees the others.
void consume(std::unique_ptr<Consumer> consumer, Shared& shared) {
  const ConnectorThread connector;
  while (shared.running()) {
    const std::size_t number = shared.next++;
    const std::vector<Actor>& actors = shared.scenario.actors;
    const Actor& actor = actors[number % actors.size()];
    std::unique_lock lane(shared.lanes.at(actor.lane), std::defer_lock);
    if (!actor.lane.empty()) lane.lock();
    bool handled = false;
    while (!handled && shared.running()) {
      consumer->deliver(actor, fmt::format("{}/{}", actor.message_id, number / actors.size()));
      handled = handle(*consumer, shared);
    }
    shared.done += handled ? 1 : 0;
  }
}

}  // namespace

LoadResult run_under_load(const Scenario& scenario, const Sandbox& sandbox,
                          const std::function<void(double)>& progress) {
  std::vector<std::unique_ptr<Consumer>> consumers;
  for (std::size_t i = 0; i < consumer_count; ++i) {
    consumers.push_back(std::make_unique<Consumer>(sandbox));
    consumers.back()->set_up_for(scenario);
  }
  Shared shared{scenario, Clock::now() + duration};
  std::set<std::string> messages;
  for (const Actor& actor : scenario.actors) {
    shared.lanes[actor.lane];
    messages.insert(actor.message_id);
  }
  std::vector<std::future<void>> threads;
  threads.reserve(consumers.size());
  for (auto& consumer : consumers)
    threads.push_back(
        std::async(std::launch::async, consume, std::move(consumer), std::ref(shared)));
  for (std::future<void>& thread : threads) {
    while (thread.wait_for(100ms) != std::future_status::ready)
      progress(1 - (std::chrono::duration<double>(shared.end - Clock::now()) / duration));
    thread.get();
  }
  check_interrupt();
  // A message that a remedy has split is done when all of its parts are.
  const std::size_t whole = shared.done * messages.size() / scenario.actors.size();
  return {whole, static_cast<double>(whole) / std::chrono::duration<double>(duration).count(),
          shared.deadlocks, shared.retries};
}

}  // namespace unknot::lab
