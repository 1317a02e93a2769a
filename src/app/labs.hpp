#pragma once

#include <optional>

#include "lab/lab.hpp"

namespace unknot::app {

/// The servers of one run. Each starts when it is first asked for.
class Labs {
 public:
  explicit Labs(lab::LabOptions options) : options_(std::move(options)) {}

  lab::Lab& main() { return main_ ? *main_ : main_.emplace(options_); }

  /// The main one, unless `scenario` has to run on another kind. That is always a private server.
  /// Throws lab::Unrunnable if none is installed.
  lab::Lab& suiting(const Scenario& scenario);

 private:
  lab::LabOptions options_;
  std::optional<lab::Lab> main_;
  std::optional<lab::Lab> other_;
};

}  // namespace unknot::app
