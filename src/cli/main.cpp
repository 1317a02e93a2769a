#include <unistd.h>

#include <CLI/CLI.hpp>
#include <csignal>

#include "app/commands.hpp"
#include "io/errors.hpp"
#include "model/errors.hpp"

namespace unknot {
namespace {

enum ExitCode : std::uint8_t { done = 0, gate_tripped = 1, bad_input = 2, failed = 3 };

/// An option that takes one value each time, so that it cannot swallow the files after it.
CLI::Option* add_repeatable(CLI::App& command, const char* name, std::vector<std::string>& values,
                            const char* help) {
  return command.add_option(name, values, help)->allow_extra_args(false);
}

void add_input_options(CLI::App& command, app::InputOptions& input) {
  command
      .add_option("inputs", input.paths,
                  "Files or folders, in any order; - or none for standard input")
      ->type_name("FILE");
  add_repeatable(command, "--schema", input.schemas,
                 "CREATE TABLE statements, as from mysqldump --no-data")
      ->type_name("FILE");

  const char* reading = "Reading";
  command
      .add_option("--p6spy-format", input.p6spy_format,
                  "Your customLogMessageFormat, or your spy.properties")
      ->type_name("FORMAT|FILE")
      ->group(reading);
  add_repeatable(command, "--log-format", input.log_formats,
                 "Patterns for a log layout of your own")
      ->type_name("FILE")
      ->group(reading);
  command
      .add_option("--encoding", input.encoding,
                  "Of inputs that have no BOM and are not UTF-8, such as GBK")
      ->type_name("NAME")
      ->group(reading);
  add_repeatable(command, "--tz", input.zones,
                 "The zone of application logs that show none: +08:00, Asia/Shanghai")
      ->type_name("[FILE=]ZONE")
      ->group(reading);
  command
      .add_option("--max-skew", input.max_skew_seconds,
                  "How wrong an application's clock may be, if you know")
      ->option_text("SECONDS")
      ->check(CLI::Range(0.0, 450.0))
      ->group(reading);

  const char* selecting = "Selecting";
  command.add_option("--since", input.since, "Only from this time on, as the reports print it")
      ->type_name("TIME")
      ->group(selecting);
  command.add_option("--until", input.until, "Only up to and including this time")
      ->type_name("TIME")
      ->group(selecting);
  add_repeatable(command, "--table", input.tables, "Only deadlocks on this table")
      ->type_name("[DB.]NAME")
      ->group(selecting);
  command.add_option("--trace", input.trace, "Only the deadlocks of this trace")
      ->type_name("ID")
      ->group(selecting);
  command.add_option("--message", input.message, "Only the deadlocks of this message")
      ->type_name("ID")
      ->group(selecting);
}

void add_output_options(CLI::App& command, app::OutputOptions& output) {
  std::vector<std::string> names;
  for (const reports::Format& format : reports::formats()) names.emplace_back(format.name);
  command.add_option("--format", output.format, "The report's format (default text)")
      ->check(CLI::IsMember(names))
      ->type_name("");
  command.add_option("-o,--output", output.path, "Write the report to this file")
      ->type_name("FILE");
}

void add_verify_options(CLI::App& command, app::VerifyOptions& verify) {
  add_repeatable(command, "--remedy", verify.remedies, "Try only this remedy (default: all)")
      ->type_name("ID")
      ->delimiter(',');
  add_repeatable(command, "--data", verify.data, "Real rows, as INSERT statements")
      ->type_name("FILE");
  command.add_flag("--load", verify.load, "Also measure throughput and retries");
  command
      .add_option("--emit", verify.emit,
                  "Write the scenario, a repro.sql and the fix to this folder")
      ->type_name("DIR");
  command.add_flag("--keep", verify.keep,
                   "Leave the test schema and the Redis keys for inspection");

  const auto server = [&](const char* name, std::string& value, const char* type,
                          const char* help) {
    command.add_option(name, value, help)
        ->type_name(type)
        ->group("Servers (one that is not named is started privately)");
  };
  server("--mysqld", verify.mysqld, "PATH", "The server program to start (default: mariadbd)");
  server("--host", verify.mysql.host, "NAME", "A running MySQL or MariaDB");
  server("-P,--port", verify.mysql.port, "NUMBER", "Its port");
  server("-S,--socket", verify.mysql.socket, "PATH", "Or its socket");
  server("-u,--user", verify.mysql.user, "NAME",
         "The password comes from the option file, MYSQL_PWD or -p");
  server("--defaults-file", verify.defaults_file, "FILE", "An option file with a [client] group");
  server("--ssl-mode", verify.mysql.ssl_mode, "MODE",
         "DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY");
  server("--ssl-ca", verify.mysql.ssl_ca, "FILE", "The certificate authority to trust");
  server("--database", verify.database, "NAME", "An empty schema to use instead of a fresh one");
  server("--redis", verify.redis, "ADDRESS",
         "A running Redis: HOST:PORT, a redis:// URL or a socket");
  command.add_flag("-p", verify.ask_password, "Ask for the password")
      ->group("Servers (one that is not named is started privately)");
}

int run(int argc, char** argv) {
  app::InputOptions input;
  app::OutputOptions output;
  app::VerifyOptions verify_options;
  std::string page;

  CLI::App program("From \"Deadlock found when trying to get lock\" to a proven fix.", "unknot");
  program.set_version_flag("--version", "unknot " UNKNOT_VERSION);
  program.require_subcommand(0, 1);
  program.footer(
      "Examples:\n"
      "  mysql -e 'SHOW ENGINE INNODB STATUS\\G' | unknot analyze\n"
      "  unknot analyze error.log app.log --schema schema.sql\n"
      "  unknot verify error.log app.log --schema schema.sql");
  CLI::App& analyze = *program.add_subcommand(
      "analyze", "Explain each deadlock in InnoDB reports and application logs");
  CLI::App& verify = *program.add_subcommand(
      "verify", "Reproduce a deadlock on a test schema, and try the remedies there");
  CLI::App& explain = *program.add_subcommand("explain", "Show the page of a pattern or a remedy");
  for (CLI::App* command : {&analyze, &verify}) {
    add_input_options(*command, input);
    command->add_flag("-v,--verbose", output.verbose, "Leave nothing out of the text report");
  }
  for (CLI::App* command : {&analyze, &verify, &explain}) add_output_options(*command, output);
  analyze.add_flag("--all", output.every_deadlock,
                   "Show every deadlock, not one example of each group");
  add_verify_options(verify, verify_options);
  explain.add_option("id", page, "Without one, the pages are listed")->type_name("ID");

  try {
    program.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return program.exit(error) == 0 ? done : bad_input;
  }
  if (program.get_subcommands().empty()) {
    std::cerr << program.help();
    return bad_input;
  }
  if (explain.parsed()) return app::explain(page, output) ? done : gate_tripped;
  if (input.paths.empty() && isatty(STDIN_FILENO) != 0)
    app::tell("Paste the report, then press Ctrl-D.");
  const bool held =
      analyze.parsed() ? app::analyze(input, output) : app::verify(input, verify_options, output);
  return held ? done : gate_tripped;
}

int fail(const std::exception& error, ExitCode code) {
  app::tell(std::string("unknot: ") + error.what());
  return code;
}

}  // namespace
}  // namespace unknot

int main(int argc, char** argv) {
  using namespace unknot;
  std::signal(SIGPIPE, SIG_IGN);  // A closed pipe or socket is an error like any other.
  try {
    return run(argc, argv);
  } catch (const InputError& error) {
    return fail(error, bad_input);
  } catch (const io::ReadError& error) {
    return fail(error, bad_input);
  } catch (const Interrupted& interruption) {
    std::signal(interruption.signal, SIG_DFL);  // Dying of it tells a calling script to stop too.
    std::raise(interruption.signal);
    return failed;
  } catch (const std::exception& error) {
    return fail(error, failed);
  }
}
