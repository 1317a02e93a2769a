#include "support/simulation.hpp"

#include <fmt/core.h>

#include <array>
#include <deque>
#include <random>
#include <set>
#include <utility>

#include "model/text.hpp"
#include "model/time.hpp"

namespace unknot::test {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

constexpr int hot_keys = 5;
constexpr std::size_t workers = 8;
constexpr milliseconds epoch{1'741'054'500'000};

struct Worker {
  std::size_t number = 0;
  std::vector<int> keys{};
  std::size_t next = 0;
  int trx = 0;
  int undo = 0;
  int message = 0;
  bool waiting = false;
  bool retrying = false;
  milliseconds wake{};
  milliseconds sent{};
  milliseconds began{};

  [[nodiscard]] std::string trace() const { return fmt::format("trace{}", trx); }
  [[nodiscard]] std::string sql() const {
    return fmt::format("UPDATE msg SET n=n+1 WHERE k = 'key{}'", keys[next]);
  }
};

class Simulation {
 public:
  explicit Simulation(const World& world) : world_(world), random_(world.seed) {
    for (std::size_t i = 0; i < workers; ++i)
      workers_.push_back({.number = i, .wake = milliseconds(pick(0, 200))});
  }

  SimulatedLogs run() {
    for (; now_ < 6s; ++now_) {
      for (Worker& worker : workers_) {
        if (!worker.waiting && worker.wake <= now_) act(worker);
      }
    }
    for (const auto& lines : lines_) {
      std::string& text = logs_.instances.emplace_back();
      for (const auto& line : lines) text += line.second;
    }
    return std::move(logs_);
  }

 private:
  int pick(int least, int most) {
    return least + static_cast<int>(random_() % static_cast<unsigned>(most - least + 1));
  }

  /// A line is written a little after what it tells of. Connection ids collide between instances.
  milliseconds log(const Worker& worker, milliseconds when, const std::string& category,
                   milliseconds elapsed, const std::string& text) {
    const std::size_t instance = worker.number % 2;
    const milliseconds clock =
        epoch + when + milliseconds(instance == 1 ? world_.second_instance_skew_ms : 0);
    const std::string body = category.empty()
                                 ? text
                                 : fmt::format("p6spy - {}|{}|{}|connection{}|{}", clock.count(),
                                               elapsed.count(), category, worker.number / 2, text);
    lines_.at(instance).emplace(
        when, fmt::format("{} [worker-{}] INFO [traceId={}] {}\n", format_time(clock + 8h, 3),
                          worker.number / 2, worker.trace(), body));
    return when;
  }

  void act(Worker& worker) {
    if (worker.trx == 0) {
      begin(worker);
    } else if (worker.next == worker.keys.size() || (worker.next > 0 && pick(0, 14) == 0)) {
      end(worker, worker.next == worker.keys.size() ? "commit" : "rollback", now_);
    } else {
      request(worker);
    }
  }

  void begin(Worker& worker) {
    if (!std::exchange(worker.retrying, false)) {
      worker.message = ++counter_;
      worker.keys.resize(static_cast<std::size_t>(pick(1, 4)));
      for (int& key : worker.keys) key = pick(1, hot_keys);
    }
    worker.trx = ++counter_;
    worker.next = 0;
    worker.undo = 0;
    worker.began = now_;
    logs_.trace_of[std::to_string(worker.trx)] = worker.trace();
    log(worker, now_, "", {},
        fmt::format("Listener - MessageExt [msgId=F{}, reconsumeTimes=0, "
                    "toString()=Message{{topic='t', properties={{UNIQ_KEY=M{}}}}}]",
                    worker.trx, worker.message));
  }

  void request(Worker& worker) {
    worker.sent = now_;
    const int key = worker.keys[worker.next];
    if (!holders_.contains(key) || holders_[key] == &worker) {
      grant(worker);
      return;
    }
    worker.waiting = true;
    queues_[key].push_back(&worker);
    std::vector<Worker*> ring{&worker};
    for (Worker* holder = holders_[key]; holder != &worker;
         holder = holders_[holder->keys[holder->next]]) {
      if (!holder->waiting) return;
      ring.push_back(holder);
    }
    resolve(ring);
  }

  void grant(Worker& worker) {
    holders_[worker.keys[worker.next]] = &worker;
    worker.undo += world_.uneven_rows ? pick(0, 2) : 1;
    worker.waiting = false;
    const milliseconds returned = now_ + milliseconds(pick(1, 6));
    worker.wake = log(worker, returned, "statement", returned - worker.sent, worker.sql()) +
                  milliseconds(pick(1, 12));
    ++worker.next;
  }

  void end(Worker& worker, const std::string& category, milliseconds when) {
    log(worker, when + 1ms, category, 1ms, "");
    for (int key = 1; key <= hot_keys; ++key) {
      if (!holders_.contains(key) || holders_[key] != &worker) continue;
      holders_.erase(key);
      if (queues_[key].empty()) continue;
      grant(*queues_[key].front());
      queues_[key].pop_front();
    }
    if (worker.retrying && world_.logs_errors)
      log(worker, when + 5ms, "", {},
          "Listener - failed\njava.sql.SQLException: Deadlock found when trying to get lock");
    worker.trx = 0;
    worker.wake = when + milliseconds(worker.retrying ? pick(8, 30) : pick(20, 500));
  }

  static std::string lock_text(const Worker& owner, bool waiting) {
    const auto next = owner.keys.begin() + static_cast<std::ptrdiff_t>(owner.next);
    std::string text = fmt::format(
        "RECORD LOCKS space id 5 page no 4 n bits 72 index ix_k of table `db`.`msg` trx id {} "
        "lock_mode X locks rec but not gap{}\n",
        owner.trx, waiting ? " waiting" : "");
    for (const int key : waiting ? std::set{*next} : std::set(owner.keys.begin(), next)) {
      text += fmt::format(
          "Record lock, heap no {} PHYSICAL RECORD: n_fields 2; compact format; info bits 0\n"
          " 0: len 4; hex {}; asc ;;\n 1: len 4; hex 8000000{}; asc ;;\n\n",
          key + 1, to_hex(fmt::format("key{}", key)), key);
    }
    return text;
  }

  /// `ring` starts with the one that closed it, and each waits for the next.
  void resolve(std::vector<Worker*> ring) {
    std::ranges::rotate(ring, ring.end() - 1);

    if (world_.last_hop_only) ring.resize(2);
    Worker& victim = **std::ranges::min_element(ring, {}, &Worker::undo);
    const Micros when = epoch + now_ + Micros(pick(0, 999));
    std::string& text = logs_.server;
    text += (world_.whole_seconds ? format_time(when) : format_time(when, 6, 'T') + "Z") +
            " 0 [Note] InnoDB: Transactions deadlock detected, dumping detailed information.\n";
    for (std::size_t i = 0; i < ring.size(); ++i) {
      const Worker& side = *ring[i];
      text += fmt::format(
          "*** ({}) TRANSACTION:\nTRANSACTION {}, ACTIVE {} sec starting index read\nLOCK WAIT 3 "
          "lock struct(s), heap size 1128, "
          "5 row lock(s), undo log entries {}\nMySQL thread id {}, OS thread handle 1, query id {} "
          "localhost app updating\n{}\n",
          i + 1, side.trx, (now_ - side.began) / 1s, side.undo, side.number + 10, ++counter_,
          side.sql());
      if (i > 0 || !world_.last_hop_only) {
        text += fmt::format("*** ({}) HOLDS THE LOCK(S):\n{}", i + 1, lock_text(side, false));
      }
      text += fmt::format("*** ({}) WAITING FOR THIS LOCK TO BE GRANTED:\n{}", i + 1,
                          lock_text(side, true));
    }
    text += fmt::format("*** WE ROLL BACK TRANSACTION ({})\n",
                        std::ranges::find(ring, &victim) - ring.begin() + 1);

    std::erase(queues_[victim.keys[victim.next]], &victim);
    victim.waiting = false;
    victim.retrying = true;
    const milliseconds returned = now_ + milliseconds(pick(0, 9) == 0 ? pick(20, 80) : pick(1, 8));
    end(victim, "rollback",
        log(victim, returned, "statement", returned - victim.sent, victim.sql()));
  }

  World world_;
  std::mt19937 random_;
  milliseconds now_{};
  int counter_ = 100;
  std::deque<Worker> workers_;
  std::map<int, Worker*> holders_;
  std::map<int, std::deque<Worker*>> queues_;
  std::array<std::multimap<milliseconds, std::string>, 2> lines_;
  SimulatedLogs logs_;
};

}  // namespace

SimulatedLogs simulate(const World& world) {
  return Simulation(world).run();
}

}  // namespace unknot::test
