#include "app/settings.hpp"

#include <cctz/time_zone.h>
#include <fmt/core.h>

#include "app/console.hpp"
#include "cycle/fingerprint.hpp"
#include "io/lines.hpp"
#include "model/errors.hpp"
#include "model/family.hpp"
#include "model/text.hpp"
#include "parsers/applog/p6spy_format.hpp"
#include "parsers/baseline.hpp"
#include "remedy/building/builder.hpp"
#include "sql/binder.hpp"
#include "sql/outline.hpp"

namespace unknot::app {
namespace {

using namespace std::chrono_literals;

std::string p6spy_format_from(const std::string& argument, const std::string& encoding) {
  if (contains(argument, "%(")) return parsers::p6spy_format_in(argument).value_or(argument);
  const auto format = parsers::p6spy_format_in(io::read_text(argument, encoding));
  if (!format)
    throw InputError(fmt::format(
        "{}: it sets no customLogMessageFormat; p6spy's own formats need no flag", argument));
  return *format;
}

/// A day or a minute stands for all of it.
std::optional<Timestamp> time_from(const std::string& text, std::string_view option) {
  if (text.empty()) return std::nullopt;
  if (const auto exact = parse_timestamp(text)) return exact;
  for (const auto& [rest, span] :
       {std::pair<const char*, Micros>{":00", 1min}, {" 00:00:00", 24h}}) {
    if (const auto start = parse_timestamp(text + rest))
      return Timestamp{start->wall, start->zone, span};
  }
  throw InputError(fmt::format(
      "{}: '{}' is not a time such as 2025-05-27, '2025-05-27 10:00' or 2025-05-27T02:00:29Z",
      option, text));
}

cctz::time_zone zone_from(const std::string& name) {
  const std::string offset =
      name.starts_with("UTC") || name.starts_with("GMT") ? name.substr(3) : name;
  if (const auto fixed =
          parse_zone(offset.size() == 2 ? offset.substr(0, 1) + "0" + offset.substr(1) : offset)) {
    return cctz::fixed_time_zone(std::chrono::duration_cast<cctz::seconds>(*fixed));
  }
  cctz::time_zone zone;
  if (name.empty() || !cctz::load_time_zone(name, &zone)) {
    throw InputError(fmt::format(
        "--tz: '{}' is neither an offset such as +08:00 nor a zone such as Asia/Shanghai", name));
  }
  return zone;
}

bool names(std::string_view wanted, std::string_view file) {
  return wanted.empty() || names_file(wanted, file);
}

analysis::Filter filter_from(const InputOptions& options) {
  return {time_from(options.since, "--since"), time_from(options.until, "--until"), options.tables,
          options.trace, options.message};
}

std::optional<Micros> max_skew_from(const InputOptions& options) {
  // Half a quarter hour: any more, and the evidence would overrule the zone that was named.
  constexpr double within_a_zone = 450;
  if (!options.max_skew_seconds && options.zones.empty()) return std::nullopt;
  return std::chrono::duration_cast<Micros>(
      std::chrono::duration<double>(options.max_skew_seconds.value_or(within_a_zone)));
}

linking::ZoneOverride zones_from(const InputOptions& options,
                                 const std::vector<std::string_view>& files) {
  std::vector<std::pair<std::string, cctz::time_zone>> zones;
  for (const std::string& argument : options.zones) {
    const std::size_t equals = argument.rfind('=');
    const std::string file = equals == std::string::npos ? "" : argument.substr(0, equals);
    if (!file.empty() &&
        std::ranges::none_of(files, [&](std::string_view input) { return names(file, input); })) {
      throw InputError(fmt::format("--tz: {} is not among the inputs", file));
    }
    zones.emplace(file.empty() ? zones.end() : zones.begin(), file,
                  zone_from(argument.substr(equals + 1)));
  }
  if (zones.empty()) return {};
  return [zones](std::string_view file, Micros wall) -> std::optional<Micros> {
    const auto entry =
        std::ranges::find_if(zones, [&](const auto& zone) { return names(zone.first, file); });
    if (entry == zones.end()) return std::nullopt;
    const auto whole = std::chrono::floor<std::chrono::seconds>(wall);
    return whole -
           cctz::convert(cctz::civil_second() + whole.count(), entry->second).time_since_epoch();
  };
}

}  // namespace

parsers::Rules rules_from(const InputOptions& options) {
  parsers::Rules rules;
  const auto add = [&](const parsers::Rules& more) {
    rules.insert(rules.end(), more.begin(), more.end());
  };
  for (const std::string& path : options.log_formats)
    add(parsers::parse_format(io::read_text(path), path));
  if (!options.p6spy_format.empty())
    add(parsers::rules_for_p6spy_format(
        p6spy_format_from(options.p6spy_format, options.encoding_of(options.p6spy_format))));
  add(parsers::builtin_rules());
  return rules;
}

ServerFacts server_facts_from(const InputOptions& options) {
  const ServerFacts facts{parse_isolation(options.isolation),
                          parse_server_version(options.server_version)};
  if (!options.isolation.empty() && !facts.isolation) {
    throw InputError(
        fmt::format("--isolation: '{}' is none of 'REPEATABLE READ', 'READ COMMITTED', 'READ "
                    "UNCOMMITTED' and SERIALIZABLE",
                    options.isolation));
  }
  if (!options.server_version.empty() && !facts.version) {
    throw InputError(fmt::format(
        "--server-version: '{}' is not a version such as mysql-8.4, mysql-5.7.20 or mariadb-10.11",
        options.server_version));
  }
  return facts;
}

analysis::Settings analysis_options_from(const InputOptions& options,
                                         const std::vector<std::string_view>& files) {
  return {.server = server_facts_from(options),
          .zone_of = zones_from(options, files),
          .max_skew = max_skew_from(options),
          .filter = filter_from(options),
          .baseline = baseline_from(options, "analyze")};
}

std::optional<Baseline> baseline_from(const InputOptions& options, std::string_view command,
                                      const sql::Catalog& catalog) {
  if (options.baseline.empty()) return std::nullopt;
  Baseline known;
  const auto add_tables = [&](const std::vector<std::string>& tables) {
    std::map<std::string, std::string> members;
    for (const std::string& name : tables) {
      // Release 0.1.0 took a view for a table.
      const sql::Statement read{.verb = sql::Verb::select, .query = {.from = {{.name = name}}}};
      const std::string family =
          lowered(family_name(sql::main_table(sql::bind(read, catalog).tree)));
      if (family != lowered(name)) members.emplace(family, name);
    }
    if (!members.empty()) known.add_tables(std::move(members));
  };
  parsers::read_baseline(
      options.baseline, command,
      {[&](const std::string& fingerprint) { known.add(fingerprint); },
       [&](const std::string& statement) { known.add(cycle::fingerprint_of_statement(statement)); },
       add_tables});
  return known;
}

std::optional<lab::MysqlAddress> mysql_from(const ServerOptions& options) {
  lab::MysqlAddress address = options.mysql;
  if (!options.defaults_file.empty())
    lab::apply_option_file(io::read_text(options.defaults_file), options.defaults_file, address);
  if (!address.names_a_server()) {
    const bool half_named = !options.defaults_file.empty() || options.ask_password ||
                            !(address.user + address.ssl_mode + address.ssl_ca).empty();
    if (half_named)
      throw InputError(
          "client options were given, but no server; add --host or --socket, or drop them");
    return std::nullopt;
  }

  if (address.tls() >= lab::SslMode::verify_ca)
    io::read_text(address.ssl_ca);  // The connector would not say that it is missing.
  for (const std::string& path : {address.ssl_cert, address.ssl_key}) {
    if (!path.empty()) io::read_text(path);
  }
  if (options.ask_password) address.password = ask_password();
  if (address.password.empty()) address.password = environment("MYSQL_PWD");
  if (address.user.empty()) address.user = environment("USER");
  return address;
}

std::string name_of(const lab::MysqlAddress& address, redaction::Redactor* redactor) {
  const std::string url = address.url();
  const std::string name = url.substr(url.find("://") + 3);
  return redactor != nullptr ? redactor->stand_in(name, redaction::Redactor::Kind::host) : name;
}

lab::LabOptions lab_options_from(const Options& options) {
  lab::LabOptions lab{.mysql = mysql_from(options.server),
                      .mysqld = options.lab.mysqld,
                      .database = options.lab.database,
                      .keep = options.lab.keep,
                      .tell = tell};
  if (lab.mysql && !lab.mysqld.empty())
    throw InputError("--mysqld starts a private server, so it cannot go with one that is named");
  if (!options.lab.redis.empty()) {
    lab::RedisAddress& redis = lab.redis.emplace(lab::parse_redis_address(options.lab.redis));
    if (redis.password.empty()) redis.password = environment("REDISCLI_AUTH");
  }
  return lab;
}

std::vector<std::string> rows_from(const Options& options) {
  // The rows are put back hundreds of times.
  constexpr io::SizeLimit limit{1, "a file for --data",
                                "dump the rows around the keys with mysqldump --where"};
  std::vector<std::string> rows;
  for (const std::string& path : options.lab.data) {
    const std::vector<std::string> inserts =
        remedy::inserts_in(io::read_text(path, options.input.encoding_of(path), limit));

    if (inserts.empty())
      throw InputError(fmt::format(
          "{}: it has no INSERT statement; pass the output of mysqldump --no-create-info", path));
    rows.insert(rows.end(), inserts.begin(), inserts.end());
  }
  return rows;
}

}  // namespace unknot::app
