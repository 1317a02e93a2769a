#include "lab/interrupt.hpp"

#include <atomic>
#include <csignal>

#include "model/errors.hpp"

namespace unknot::lab {
namespace {

std::atomic<int> pending{0};

}  // namespace

void defer_interrupts() {
  struct sigaction action{};
  action.sa_handler = [](int signal) { pending = signal; };
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaction(signal, &action, nullptr);
}

bool interrupted() {
  return pending != 0;
}

void check_interrupt() {
  if (interrupted()) throw Interrupted(pending);
}

}  // namespace unknot::lab
