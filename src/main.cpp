#include <csignal>

#include "app/console.hpp"
#include "cli/arguments.hpp"
#include "io/errors.hpp"
#include "model/errors.hpp"

// For jemalloc. In `analyze` one thread frees what another has parsed, so they share an arena; and
// with small pages a fifth of the time on a large log goes on faults.
extern "C" {
const char* malloc_conf = "narenas:1,thp:always";
}

namespace unknot {
namespace {

enum ExitCode : std::uint8_t { done = 0, gate_tripped = 1, bad_input = 2, failed = 3 };

ExitCode run(int argc, char** argv) {
  const cli::Invocation invocation = cli::parse_arguments(argc, argv);
  if (invocation.command == nullptr) return invocation.bad_usage ? bad_input : done;
  return invocation.command(invocation.options) ? done : gate_tripped;
}

int fail(const std::exception& error, ExitCode code) {
  app::tell(std::string("unknot: ") + error.what());
  return code;
}

}  // namespace
}  // namespace unknot

int main(int argc, char** argv) {
  using namespace unknot;
  std::signal(SIGPIPE, SIG_IGN);  // A closed pipe or socket is an error like any other.
  std::signal(SIGXFSZ, SIG_IGN);  // So is a file that may not grow.
  try {
    return run(argc, argv);
  } catch (const InputError& error) {
    return fail(error, bad_input);
  } catch (const io::ReadError& error) {
    return fail(error, bad_input);
  } catch (const Interrupted& interruption) {
    std::signal(interruption.signal, SIG_DFL);  // Dying of it tells a calling script to stop too.
    std::raise(interruption.signal);
    return failed;
  } catch (const std::bad_alloc&) {
    return fail(InputError("out of memory; docs/limits.md says what takes how much"), bad_input);
  } catch (const std::exception& error) {
    return fail(error, failed);
  }
}
