#include "lab/interrupt.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>

#include "model/errors.hpp"

namespace unknot::lab {
namespace {

std::atomic<int> pending{0};

std::atomic<bool> cuts_connections{false};

/// A call to a frozen server never returns by itself. Clean-up may connect again, so this repeats.
void cut_connections(int /*signal*/) {
  constexpr int max_descriptor = 1024;
  constexpr unsigned again_after = 2;
  const int saved = errno;
  for (int descriptor = STDERR_FILENO + 1; descriptor < max_descriptor; ++descriptor)
    shutdown(descriptor, SHUT_RDWR);
  alarm(again_after);
  errno = saved;
}

void note_signal(int signal) {
  constexpr unsigned seconds_to_clean_up = 3;
  if (pending.exchange(signal) == 0 && cuts_connections) alarm(seconds_to_clean_up);
}

}  // namespace

void cut_connections_on_interrupt() {
  struct sigaction action{};
  action.sa_handler = cut_connections;
  action.sa_flags = SA_RESTART;
  sigaction(SIGALRM, &action, nullptr);
  cuts_connections = true;
}

void defer_interrupts() {
  struct sigaction action{};
  action.sa_handler = note_signal;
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
