#pragma once

namespace unknot::lab {

/// From now on SIGINT, SIGTERM and SIGHUP only set a flag, so that we can clean up first.
void defer_interrupts();

/// If the program is still there a few seconds after such a signal, its connections are cut.
void cut_connections_on_interrupt();

[[nodiscard]] bool interrupted();

/// Throws Interrupted if one has come.
void check_interrupt();

}  // namespace unknot::lab
