#pragma once

// One pipeline for each command. Each returns whether its gate held.

#include <string>
#include <vector>

#include "app/console.hpp"
#include "app/inputs.hpp"
#include "lab/address.hpp"

namespace unknot::app {

bool analyze(const InputOptions& input, const OutputOptions& output);

struct VerifyOptions {
  std::vector<std::string> remedies{};  ///< All, if none is named.
  std::vector<std::string> data{};
  std::string emit{};
  bool load = false;
  bool keep = false;

  lab::MysqlAddress mysql{};
  std::string defaults_file{};
  bool ask_password = false;
  std::string database{};
  std::string mysqld{};
  std::string redis{};
};

bool verify(const InputOptions& input, const VerifyOptions& options, const OutputOptions& output);

/// Lists the pages if `id` is empty.
bool explain(const std::string& id, const OutputOptions& output);

}  // namespace unknot::app
