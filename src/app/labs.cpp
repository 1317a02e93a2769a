#include "app/labs.hpp"

#include <fmt/core.h>

#include "lab/installed.hpp"

namespace unknot::app {

lab::Lab& Labs::suiting(const Scenario& scenario) {
  if (!scenario.server || lab::locks_alike(*scenario.server, main().version())) return main();
  const auto suits = [&] {
    return other_ && lab::locks_alike(*scenario.server, other_->version());
  };
  if (const std::string program = suits() ? "" : lab::nearest_server(*scenario.server);
      !program.empty())
    other_.emplace(lab::LabOptions{.mysqld = program, .mysqld_options = options_.mysqld_options});
  if (suits()) return *other_;
  throw lab::Unrunnable(fmt::format("it has to be tried on {}. To install that: {}",
                                    name_of(*scenario.server),
                                    lab::install_command(*scenario.server)));
}

}  // namespace unknot::app
