#include "lab/address.hpp"

#include <fmt/core.h>

#include <array>
#include <map>

#include "model/errors.hpp"
#include "model/text.hpp"

namespace unknot::lab {
namespace {

int port_from(std::string_view text, std::string_view option) {
  const auto port = to_number<std::uint16_t>(text);
  if (!port || *port == 0)
    throw InputError(fmt::format("{}: the port must be a number from 1 to 65535", option));
  return *port;
}

/// A `#` starts a comment, unless it is in quotes.
std::string_view without_comment(std::string_view text) {
  char quote = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (quote == 0 && text[at] == '#') return text.substr(0, at);
    if (quote != 0 && text[at] == '\\') {
      ++at;
    } else if (text[at] == quote) {
      quote = 0;
    } else if (quote == 0 && (text[at] == '"' || text[at] == '\'')) {
      quote = text[at];
    }
  }
  return text;
}

std::string percent_decoded(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string byte = text[at] == '%' ? from_hex(text.substr(at + 1, 2)) : "";
    plain += byte.empty() ? text[at] : byte[0];
    at += 2 * byte.size();
  }
  return plain;
}

std::string option_value(std::string_view text) {
  text = trim(without_comment(text));
  if (text.size() > 1 && text.front() == text.back() && (text[0] == '"' || text[0] == '\''))
    text = text.substr(1, text.size() - 2);
  std::string value;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::size_t escape = text[at] == '\\' && at + 1 < text.size()
                                   ? std::string_view(R"(ntrs\"')").find(text[at + 1])
                                   : std::string_view::npos;
    value += escape == std::string_view::npos ? text[at] : std::string_view("\n\t\r \\\"'")[escape];
    at += escape == std::string_view::npos ? 0 : 1;
  }
  return value;
}

std::map<std::string, std::string> client_options(std::string_view text, std::string_view file) {
  constexpr std::array groups{"[client]", "[client-server]", "[client-mariadb]", "[mysql]",
                              "[unknot]"};
  std::map<std::string, std::string> options;
  bool wanted = false;
  std::size_t number = 0;
  for (std::string_view line : split(text, '\n')) {
    ++number;
    line = trim(line);
    // An included file could ask for TLS, so it cannot just be passed over.
    if (line.starts_with('!'))
      throw InputError(
          fmt::format("{}:{}: includes are not followed; name the file that has the [client] group",
                      file, number));
    if (line.starts_with('[')) wanted = has(groups, lowered(line.substr(0, line.find(']') + 1)));
    if (!wanted || line.empty() || !is_letter(line[0])) continue;
    const std::size_t equals = line.find('=');
    const std::string name =
        replace_all(replace_all(lowered(trim(line.substr(0, equals))), "_", "-"), "loose-", "");
    options[name] = equals == std::string_view::npos ? "1" : option_value(line.substr(equals + 1));
  }
  return options;
}

}  // namespace

std::string MysqlAddress::url() const {
  if (!socket.empty() && (host.empty() || host == "localhost")) return "unix://" + socket;
  // The client library takes "localhost" to mean its default socket, whatever the port.
  const std::string name = host.empty() || host == "localhost" ? "127.0.0.1" : host;
  return fmt::format("tcp://{}:{}", contains(name, ":") ? "[" + name + "]" : name,
                     port.empty() ? 3306 : port_from(port, "--port"));
}

SslMode MysqlAddress::tls() const {
  constexpr std::array names{"disabled", "preferred", "required", "verify_ca", "verify_identity"};
  if (ssl_mode.empty()) return ssl_ca.empty() ? SslMode::preferred : SslMode::verify_ca;
  const auto* const found = std::ranges::find(names, lowered(ssl_mode));
  if (found == names.end()) {
    throw InputError(fmt::format(
        "--ssl-mode: '{}' is not DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY",
        ssl_mode));
  }
  const auto mode = static_cast<SslMode>(found - names.begin());
  if (mode >= SslMode::verify_ca && ssl_ca.empty())
    throw InputError(fmt::format("--ssl-mode {} needs --ssl-ca", ssl_mode));
  return mode;
}

void apply_option_file(std::string_view text, std::string_view file, MysqlAddress& address) {
  std::map<std::string, std::string> options = client_options(text, file);
  const auto is_on = [&](const char* name) {
    return options.contains(name) && !has(split("0 off false", ' '), lowered(options[name]));
  };
  if (!options.contains("ssl-mode") && is_on("ssl-verify-server-cert"))
    options["ssl-mode"] = "VERIFY_IDENTITY";  // MariaDB's names.
  if (!options.contains("ssl-mode") && !options.contains("ssl-ca") && is_on("ssl"))
    options["ssl-mode"] = "REQUIRED";
  if (!address.host.empty() || !address.port.empty()) options.erase("socket");
  if (!address.socket.empty()) options.erase("host");
  const std::string protocol = lowered(options["protocol"]);
  if (protocol == "tcp") {
    options.erase("socket");
  } else if (protocol == "socket" && !address.names_a_server()) {
    options.erase("host");
    options.erase("port");
  } else if (!protocol.empty() && protocol != "socket") {
    throw InputError(fmt::format("{}: the protocol must be tcp or socket", file));
  }
  for (const auto& [name, field] : {std::pair{"host", &address.host},
                                    {"port", &address.port},
                                    {"socket", &address.socket},
                                    {"user", &address.user},
                                    {"password", &address.password},
                                    {"ssl-mode", &address.ssl_mode},
                                    {"ssl-ca", &address.ssl_ca},
                                    {"ssl-cert", &address.ssl_cert},
                                    {"ssl-key", &address.ssl_key}}) {
    if (field->empty()) *field = options[name];
  }
}

RedisAddress parse_redis_address(std::string_view text) {
  if (text.starts_with("rediss://"))
    throw InputError("--redis: TLS is not supported, and plain text is not used in its place");
  for (const std::string_view scheme : {"redis://", "unix://"}) {
    if (text.starts_with(scheme)) text.remove_prefix(scheme.size());
  }
  if (text.starts_with('/') || text.starts_with('.')) return {.socket = std::string(text)};
  RedisAddress address;
  if (const std::size_t at = text.rfind('@'); at != std::string_view::npos) {
    const std::size_t colon = std::min(text.find(':'), at);
    if (colon < at) address.user = percent_decoded(text.substr(0, colon));
    const std::size_t start = colon < at ? colon + 1 : 0;  // A lone word is the password.
    address.password = percent_decoded(text.substr(start, at - start));
    text.remove_prefix(at + 1);
  }
  if (const std::size_t slash = text.find('/'); slash != std::string_view::npos) {
    const auto database = slash + 1 == text.size() ? 0 : to_number<int>(text.substr(slash + 1));
    if (!database) throw InputError("--redis: the database after the slash must be a number");
    address.database = *database;
    text = text.substr(0, slash);
  }
  const std::size_t colon = text.ends_with(']') ? std::string_view::npos : text.rfind(':');
  address.host = replace_all(replace_all(text.substr(0, colon), "[", ""), "]", "");
  if (colon != std::string_view::npos) address.port = port_from(text.substr(colon + 1), "--redis");
  if (address.host.empty())
    throw InputError("--redis: expected HOST:PORT, a redis:// URL or the path of a socket");
  return address;
}

}  // namespace unknot::lab
