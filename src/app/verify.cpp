#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>

#include "app/commands.hpp"
#include "app/prover.hpp"
#include "io/errors.hpp"
#include "io/lines.hpp"
#include "io/output.hpp"
#include "lab/interrupt.hpp"
#include "model/errors.hpp"
#include "model/text.hpp"
#include "remedy/handout.hpp"

namespace unknot::app {
namespace {

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

/// Nothing, if no server is named: there is no default host or socket to fall back on.
std::optional<lab::MysqlAddress> mysql_from(const VerifyOptions& options) {
  lab::MysqlAddress address = options.mysql;
  if (!options.defaults_file.empty())
    lab::apply_option_file(io::read_text(options.defaults_file), options.defaults_file, address);
  if (!address.names_a_server()) {
    const bool half_named = !options.defaults_file.empty() || options.ask_password ||
                            !(address.user + address.ssl_mode + address.ssl_ca).empty();
    if (half_named)
      throw InputError(
          "client options were given, but no server; add --host or --socket, or drop them for a "
          "private server");
    return std::nullopt;
  }
  if (!options.mysqld.empty())
    throw InputError("--mysqld starts a private server, so it cannot go with one that is named");
  if (address.tls() >= lab::SslMode::verify_ca)
    io::read_text(address.ssl_ca);  // The connector would not say that it is missing.
  if (options.ask_password) address.password = ask_password();
  if (address.password.empty()) address.password = environment("MYSQL_PWD");
  if (address.user.empty()) address.user = environment("USER");
  return address;
}

lab::LabOptions lab_options_from(const VerifyOptions& options) {
  lab::LabOptions lab{.mysql = mysql_from(options),
                      .mysqld = options.mysqld,
                      .database = options.database,
                      .keep = options.keep,
                      .tell = tell};
  if (!options.redis.empty()) {
    lab::RedisAddress& redis = lab.redis.emplace(lab::parse_redis_address(options.redis));
    if (redis.password.empty()) redis.password = environment("REDISCLI_AUTH");
  }
  return lab;
}

std::vector<const remedy::Remedy*> remedies_from(const std::vector<std::string>& ids) {
  for (const std::string& id : ids) {
    if (remedy::find_remedy(id) == nullptr)
      throw InputError(
          fmt::format("--remedy: there is no remedy '{}'; `unknot explain` lists them", id));
  }
  std::vector<const remedy::Remedy*> chosen;
  for (const remedy::Remedy& remedy : remedy::catalogue()) {
    if (ids.empty() || has(ids, remedy.id)) chosen.push_back(&remedy);
  }
  return chosen;
}

std::vector<std::string> rows_from(const std::vector<std::string>& paths,
                                   const std::string& encoding) {
  constexpr std::size_t max_bytes = std::size_t{1}
                                    << 20U;  // The rows are put back hundreds of times.
  std::vector<std::string> rows;
  for (const std::string& path : paths) {
    std::string dump;
    io::for_each_line(path, encoding, [&](std::string_view line, std::size_t number) {
      if (dump.append(line).append("\n").size() <= max_bytes) return;
      throw InputError(fmt::format(
          "{}:{}: --data takes at most 1 MiB; dump the rows around the keys with mysqldump --where",
          path, number));
    });
    const std::vector<std::string> inserts = remedy::inserts_in(dump);
    if (inserts.empty())
      throw InputError(fmt::format(
          "{}: it has no INSERT statement; pass the output of mysqldump --no-create-info", path));
    rows.insert(rows.end(), inserts.begin(), inserts.end());
  }
  return rows;
}

std::vector<Case> cases_in(const Inputs& inputs, const remedy::Sources& sources) {
  std::vector<Case> cases;
  for (const Group& group : inputs.analysis.groups) {
    const Deadlock& example = inputs.analysis.deadlocks[group.example];
    cases.push_back({remedy::build_scenarios(example, sources), remedy::subject_of(example),
                     &example, group.members.size()});
  }
  for (const Scenario& scenario : inputs.scenarios)
    cases.push_back({{.scenarios = {scenario}}, remedy::subject_of(scenario)});
  if (cases.empty())
    throw InputError(
        "there is nothing to verify: the input has no InnoDB deadlock report and no scenario");
  return cases;
}

/// Servers start only if there is something to run on them, and are gone when this returns.
Proof prove_all(const std::vector<Case>& cases, lab::LabOptions lab_options,
                const std::vector<const remedy::Remedy*>& remedies, bool with_load) {
  Proof proof;
  std::optional<lab::Lab> lab;
  const auto needs_auto_inc_lock = [](const Case& subject) {
    return unproved(subject).scenario.pattern == Pattern::auto_inc;
  };
  if (std::ranges::any_of(cases, needs_auto_inc_lock) && !lab_options.mysql) {
    lab_options.mysqld_options.emplace_back("--innodb-autoinc-lock-mode=1");
    proof.settings.emplace_back("innodb_autoinc_lock_mode = 1");
  }
  for (const Case& subject : cases) {
    if (subject.candidates.scenarios.empty()) {
      proof.verifications.push_back(unproved(subject));
      continue;
    }
    proof.verifications.push_back(
        Prover(lab ? *lab : lab.emplace(lab_options), remedies, with_load).prove(subject));
  }
  if (!lab) return proof;
  proof.server = lab->server_version();
  std::ranges::copy(lab->notable_settings(), std::back_inserter(proof.settings));
  lab::check_interrupt();
  if (lab_options.keep) lab->keep();
  return proof;
}

void emit(const Proof& proof, const std::filesystem::path& root) {
  for (std::size_t i = 0; i < proof.verifications.size(); ++i) {
    const std::filesystem::path folder =
        proof.verifications.size() == 1 ? root : root / std::to_string(i + 1);
    std::vector<std::string> names;
    for (const auto& [name, text] : remedy::handouts_for(proof.verifications[i])) {
      std::error_code error;
      std::filesystem::create_directories(folder, error);
      if (error)
        throw io::WriteError(
            fmt::format("{}: cannot create it: {}", folder.string(), error.message()));
      io::write_output(folder / name, text);
      names.push_back(name);
    }
    if (!has(names, "fixed.scenario") && std::filesystem::exists(folder / "fixed.scenario")) {
      tell(fmt::format("warning: no remedy held, so the fix in {} is from an earlier run",
                       folder.string()));
    }
    if (!names.empty()) tell(fmt::format("wrote {} in {}", listed(names), folder.string()));
  }
}

}  // namespace

bool verify(const InputOptions& input, const VerifyOptions& options, const OutputOptions& output) {
  const reports::Format& format = format_named(output.format);
  const std::vector<const remedy::Remedy*> remedies = remedies_from(options.remedies);
  const lab::LabOptions lab_options = lab_options_from(options);
  const Inputs inputs = read_inputs(input, false);
  tell_warnings(inputs.analysis.warnings);
  const std::vector<Case> cases =
      cases_in(inputs, {inputs.schema, rows_from(options.data, input.encoding)});

  lab::defer_interrupts();
  Proof proof = prove_all(cases, lab_options, remedies, options.load);
  proof.warnings = inputs.analysis.warnings;
  io::write_output(output.path, format.proof(proof, style_for(output)));
  if (!options.emit.empty()) emit(proof, options.emit);
  return std::ranges::all_of(proof.verifications, &Verification::passed);
}

}  // namespace unknot::app
