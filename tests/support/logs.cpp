#include "support/logs.hpp"

#include <fmt/core.h>

#include "model/text.hpp"

namespace unknot::test {

std::string spy_log_of(std::string_view script) {
  std::string log;
  for (const std::string_view transaction : split(script, '/')) {
    for (const std::string_view text : split(transaction, ';'))
      log += fmt::format("1741054502113|1|statement|connection0|{}\n", trim(text));
    log += "1741054502113|1|commit|connection0|\n";
  }
  return log;
}

std::string general_log_of(std::string_view script, int connection) {
  const auto entry = [&](std::string_view command, std::string_view text) {
    return fmt::format("2025-03-04T10:15:02.001000Z\t{:5} {}\t{}\n", connection, command, text);
  };
  std::string log = entry("Connect", "app@localhost on shop using Socket");
  for (const std::string_view text : split(script, '\n')) log += entry("Query", trim(text));
  return log + entry("Quit", "");
}

}  // namespace unknot::test
