#pragma once

namespace unknot::lab {

/// From now on SIGINT, SIGTERM and SIGHUP only set a flag, so that we can clean up first.
void defer_interrupts();

[[nodiscard]] bool interrupted();

/// Throws Interrupted if one has come.
void check_interrupt();

}  // namespace unknot::lab
