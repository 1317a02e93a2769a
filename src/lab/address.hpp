#pragma once

#include <string>
#include <string_view>

namespace unknot::lab {

enum class SslMode { disabled, preferred, required, verify_ca, verify_identity };

/// Empty fields are not set.
struct MysqlAddress {
  std::string host{};
  std::string port{};
  std::string socket{};
  std::string user{};
  std::string password{};
  std::string ssl_mode{};
  std::string ssl_ca{};
  std::string ssl_cert{};
  std::string ssl_key{};

  [[nodiscard]] bool names_a_server() const {
    return !host.empty() || !port.empty() || !socket.empty();
  }
  /// "unix:///path" or "tcp://host:port". Throws InputError for a bad port.
  [[nodiscard]] std::string url() const;
  /// Throws InputError for a mode that is unknown, or lacks its CA.
  [[nodiscard]] SslMode tls() const;
};

/// Fills the fields that are still empty from the [client] and [unknot] groups of an option file.
/// The connector could read it too, but ignores its port and ssl-mode.
void apply_option_file(std::string_view text, std::string_view file, MysqlAddress& address);

struct RedisAddress {
  std::string host{};
  int port = 6379;
  std::string socket{};
  std::string user{};
  std::string password{};
  int database = 0;
};

/// "/path/to/socket", "host:port" or "redis://[[user]:]password@host:port/db". Throws InputError.
RedisAddress parse_redis_address(std::string_view text);

}  // namespace unknot::lab
