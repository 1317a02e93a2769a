#include "cli/arguments.hpp"

#include <unistd.h>

#include <CLI/CLI.hpp>

#include "app/commands.hpp"
#include "app/console.hpp"
#include "cli/manual.hpp"
#include "io/output.hpp"
#include "model/text.hpp"
#include "remedy/catalogue.hpp"

namespace unknot::cli {
namespace {

using Names = std::vector<std::string>;

/// Declares the flags of one command, to CLI11 and for the manual at once.
class Flags {
 public:
  Flags(CLI::App& parser, Subcommand& command) : parser_(parser), command_(command) {}

  /// Under which --help lists the flags that follow.
  void heading(const char* text) { heading_ = text; }

  void flag(const std::string& names, bool& value, const char* help) {
    note(parser_.add_flag(names, value, help), names, "", help);
  }

  /// A list takes one value each time, so that it cannot swallow the files after it.
  CLI::Option* option(const std::string& names, auto& value, const char* argument,
                      const char* help) {
    return note(
        parser_.add_option(names, value, help)->allow_extra_args(false)->type_name(argument), names,
        argument, help);
  }

  CLI::Option* choice(const std::string& names, auto& value, const char* argument,
                      const Names& choices, const char* help) {
    CLI::Option* added = option(names, value, argument, help)->check(CLI::IsMember(choices));
    suggest(choices);
    return added->option_text(argument)->description(help + (": " + join(choices, ", ")));
  }

  /// For the flag that was added last.
  void suggest(const Names& choices) { command_.flags.back().choices = choices; }

  void inputs(Names& paths, const char* help) {
    parser_.add_option("inputs", paths, help)->type_name("FILE");
  }

  void sql(std::string& text) {
    parser_
        .add_option("sql", text,
                    "One or more statements, or a file of them; - or none for standard input")
        ->type_name("SQL");
  }

  void page(std::string& id) {
    parser_.add_option("id", id, "Without one, the pages are listed")->type_name("ID");
    command_.choices = app::page_ids();
  }

  [[nodiscard]] const std::string& command() const { return command_.name; }

 private:
  CLI::Option* note(CLI::Option* option, std::string_view names, const char* argument,
                    const char* help) {
    const auto parts = split(names, ',');
    command_.flags.push_back({{parts.begin(), parts.end()}, argument, help});
    return option->group(heading_);
  }

  CLI::App& parser_;
  Subcommand& command_;
  std::string heading_ = "Options";
};

void add_output(Flags& flags, app::OutputOptions& output) {
  flags.heading("The report");
  flags.choice("--format", output.format, "NAME", app::formats_of(flags.command()),
               "Its format, text unless given");
  flags.option("-o,--output", output.path, "FILE",
               flags.command() == "watch" ? "Append it to this file" : "Write it to this file");
  if (flags.command() == "explain" || flags.command() == "locks") return;
  flags.flag("-v,--verbose", output.verbose, "Leave nothing out");
  flags.flag("--redact", output.redact,
             "Replace values, users, hosts and message ids with stand-ins");
}

void add_waits(Flags& flags, app::OutputOptions& output) {
  flags.flag("--waits", output.with_waits, "In ndjson and tsv, add lines for lock waits");
}

void add_model(Flags& flags, app::InputOptions& input) {
  flags.option("--schema", input.schemas, "PATH",
               "A dump, as from mysqldump --no-data, or a folder of migrations");
  flags.option("--isolation", input.isolation, "LEVEL", "The level at which the transactions run");
  flags.suggest({"REPEATABLE-READ", "READ-COMMITTED", "SERIALIZABLE"});
  flags.option("--server-version", input.server_version, "VERSION", "The server that they run on");
  flags.suggest({"mysql-8.4", "mysql-8.0", "mysql-5.7", "mariadb-10.11"});
}

void add_reading(Flags& flags, app::InputOptions& input) {
  flags.heading("Reading");
  flags.inputs(input.paths, "Files or folders, in any order; - or none for standard input");
  add_model(flags, input);
  flags.option("--source", input.sources, "DIR",
               "The application's code, in which to find each statement");
  flags.option("--p6spy-format", input.p6spy_format, "FORMAT|FILE",
               "Your customLogMessageFormat, or your spy.properties");
  flags.option("--log-format", input.log_formats, "FILE", "Patterns for a log layout of your own");
  flags.option("--encoding", input.encodings, "[FILE=]NAME",
               "Of inputs that have no BOM and are not UTF-8, such as GBK");
  flags.flag("--allow-empty", input.allow_empty, "Accept a log to which nothing was written");
}

void add_clocks(Flags& flags, app::InputOptions& input) {
  flags.option("--tz", input.zones, "[FILE=]ZONE",
               "The zone of application logs that show none: +08:00, Asia/Shanghai");
  flags
      .option("--max-skew", input.max_skew_seconds, "SECONDS",
              "How wrong an application's clock may be, if you know")
      ->option_text("SECONDS")
      ->check(CLI::Range(0.0, 450.0));
  if (flags.command() != "watch") {
    flags
        .option("--max-spool", input.max_spool_mib, "MIB",
                "The most to keep in a temporary file (default 65536)")
        ->option_text("MIB")
        ->check(CLI::Range(1, 1 << 30));
  }
}

void add_matching(Flags& flags, app::InputOptions& input) {
  add_clocks(flags, input);
  flags.heading("Selecting");
  flags.option("--since", input.since, "TIME", "Only from this time on, as the reports print it");
  flags.option("--until", input.until, "TIME", "Only up to and including this time");
  flags.option("--table", input.tables, "[DB.]NAME", "Only deadlocks on this table");
  flags.option("--trace", input.trace, "ID", "Only the deadlocks of this trace");
  flags.option("--message", input.message, "ID", "Only the deadlocks of this message");
}

void add_server(Flags& flags, app::ServerOptions& server) {
  flags.option("--host", server.mysql.host, "NAME", "A running MySQL or MariaDB");
  flags.option("-P,--port", server.mysql.port, "NUMBER", "Its port");
  flags.option("-S,--socket", server.mysql.socket, "PATH", "Or its socket");
  flags.option("-u,--user", server.mysql.user, "NAME",
               "The password comes from the option file, MYSQL_PWD or -p");
  flags.flag("-p", server.ask_password, "Ask for the password");
  flags.option("--defaults-file", server.defaults_file, "FILE",
               "An option file with a [client] group");
  flags.option("--ssl-mode", server.mysql.ssl_mode, "MODE", "As for the mysql client");
  flags.suggest({"DISABLED", "PREFERRED", "REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY"});
  flags.option("--ssl-ca", server.mysql.ssl_ca, "FILE", "The certificate authority to trust");
}

void add_lab(Flags& flags, app::Options& options) {
  flags.option("--data", options.lab.data, "FILE", "Real rows, as INSERT statements");
  flags.flag("--keep", options.lab.keep, "Leave the test schema and the Redis keys for inspection");
  flags.heading("Servers (one that is not named is started privately)");
  flags.option("--mysqld", options.lab.mysqld, "PATH",
               "The server program to start (default: the installed one nearest to yours)");
  add_server(flags, options.server);
  flags.option("--database", options.lab.database, "NAME",
               "An empty schema to use instead of a fresh one");
  if (flags.command() == "plan") return;
  flags.option("--redis", options.lab.redis, "ADDRESS",
               "A running Redis: HOST:PORT, a redis:// URL or a socket");
}

void declare_analyze(Flags& flags, app::Options& options) {
  add_output(flags, options.output);
  flags.flag("--all", options.output.every_deadlock,
             "Show every deadlock, not one example of each group");
  flags.option("--group", options.output.groups, "NUMBER", "In text, show only this group, whole")
      ->delimiter(',');
  add_waits(flags, options.output);
  flags.heading("As a gate");
  flags.choice("--fail-on", options.fail_on, "WHICH", {"any", "new", "waits"},
               "Exit 1 on any deadlock, on a new one, or on lock waits too");
  flags.option("--baseline", options.input.baseline, "FILE",
               "An earlier report in JSON, whose deadlocks are not new");
  add_reading(flags, options.input);
  add_matching(flags, options.input);
  flags.heading("A snapshot of a server's status, read-only");
  add_server(flags, options.server);
}

void declare_verify(Flags& flags, app::Options& options) {
  add_output(flags, options.output);
  add_reading(flags, options.input);
  add_matching(flags, options.input);
  flags.heading("Proving");
  flags.option("--remedy", options.remedies, "ID", "Try this remedy, and no other")->delimiter(',');
  Names ids;
  for (const remedy::Remedy& remedy : remedy::catalogue()) ids.emplace_back(remedy.id);
  flags.suggest(ids);
  flags.flag("--all-remedies", options.all_remedies, "Try all, not only until the best is proven");
  flags.flag("--load", options.load, "Try all, and also measure throughput and retries");
  flags.option("--emit", options.emit, "DIR",
               "Write the scenario, a repro.sql and the fix to this folder");
  add_lab(flags, options);
}

void declare_plan(Flags& flags, app::Options& options) {
  add_output(flags, options.output);
  flags.option("--emit", options.emit, "DIR",
               "Write the plan as Markdown and JSON, and its migration, to this folder");
  add_reading(flags, options.input);
  add_clocks(flags, options.input);
  flags.heading("Proving");
  flags.flag("--no-verify", options.no_verify,
             "Give the model's plan, with no server and no proof");
  add_lab(flags, options);
}

void declare_lint(Flags& flags, app::Options& options) {
  add_output(flags, options.output);
  flags.heading("As a gate");
  Names rules;
  for (const LintRule rule : all_lint_rules) rules.emplace_back(name_of(rule));
  flags.choice("--ignore", options.ignored_rules, "RULE", rules, "Drop this rule")->delimiter(',');
  flags.option("--baseline", options.input.baseline, "FILE",
               "An earlier report in JSON, whose findings fail nothing");
  flags.option("--plan", options.plan, "FILE",
               "A plan.json, whose rule each transaction has to keep");
  add_reading(flags, options.input);
  flags.heading("Confirming");
  flags.flag("--confirm", options.confirm, "Try each finding, and its remedies, on a test schema");
  add_lab(flags, options);
}

void declare_locks(Flags& flags, app::Options& options) {
  add_output(flags, options.output);
  flags.heading("Reading");
  flags.sql(options.sql);
  add_model(flags, options.input);
  flags.option("--encoding", options.input.encodings, "[FILE=]NAME",
               "Of files that have no BOM and are not UTF-8, such as GBK");
  flags.heading("Confirming");
  flags.flag("--confirm", options.confirm,
             "Also run it on a private server, and show what was taken");
  flags.option("--data", options.lab.data, "FILE", "Real rows, as INSERT statements");
  flags.option("--mysqld", options.lab.mysqld, "PATH",
               "The server program to start (default: the installed one nearest to yours)");
}

void declare_watch(Flags& flags, app::Options& options) {
  add_output(flags, options.output);
  add_waits(flags, options.output);
  flags
      .option("--min-wait", options.min_wait_seconds, "SECONDS",
              "Report a lock wait when it has lasted this long (default 5)")
      ->option_text("SECONDS")
      ->check(CLI::Range(0.0, 86400.0));
  flags.option("--baseline", options.input.baseline, "FILE",
               "An earlier report in JSON, whose deadlocks are not marked new");
  add_reading(flags, options.input);
  flags.flag("--from-start", options.from_start,
             "Also report the deadlocks that are there already");
  add_matching(flags, options.input);
  flags.heading("Polling a server's status, read-only");
  add_server(flags, options.server);
  flags.option("--interval", options.interval_seconds, "SECONDS", "Between two polls (default 1)")
      ->option_text("SECONDS")
      ->check(CLI::Range(0.01, 3600.0));
}

void declare_explain(Flags& flags, app::Options& options) {
  flags.page(options.page);
  add_output(flags, options.output);
}

struct CommandEntry {
  Subcommand command;
  void (*declare)(Flags&, app::Options&);
  bool (*run)(const app::Options&);
};

std::vector<CommandEntry> entries() {
  return {
      {{"analyze",
        "Explain each deadlock in InnoDB reports and application logs",
        {"unknot analyze error.log app.log --schema schema.sql",
         "mysql -e 'SHOW ENGINE INNODB STATUS\\G' | unknot analyze",
         "unknot analyze --host db1 --user dba -p",
         "unknot analyze logs/ --format html --redact -o report.html",
         "unknot analyze error.log --baseline known.json --fail-on new"}},
       declare_analyze,
       app::analyze},
      {{"verify",
        "Reproduce a deadlock on a test schema, and try the remedies there",
        {"unknot verify error.log app.log --schema schema.sql --emit fix/",
         "unknot verify fix/fixed.scenario"}},
       declare_verify,
       app::verify},
      {{"plan",
        "End all of an application's deadlocks with the fewest changes, and prove it by replay",
        {"unknot plan slow.log error.log --schema schema.sql --emit plan/",
         "unknot plan spy.log --schema schema.sql --no-verify"}},
       declare_plan,
       app::plan},
      {{"lint",
        "Find deadlocks and races that have not happened yet, in SQL logs",
        {"unknot lint spy.log --schema schema.sql --confirm",
         "unknot lint spy.log --baseline known.json --format sarif -o unknot.sarif"}},
       declare_lint,
       app::lint},
      {{"locks",
        "Say which locks a statement or a transaction takes, in what order and why",
        {"unknot locks 'DELETE FROM orders WHERE customer_id = 7' --schema schema.sql",
         "unknot locks transfer.sql --schema schema.sql --isolation read-committed --confirm"}},
       declare_locks,
       app::locks},
      {{"watch",
        "Report deadlocks as they happen, from growing logs or a server",
        {"unknot watch error.log app.log",
         "unknot watch --host db1 --user dba -p --format ndjson"}},
       declare_watch,
       app::watch},
      {{"explain",
        "Show the page of a pattern, a remedy or a rule",
        {"unknot explain opposite_order"}},
       declare_explain,
       app::explain},
  };
}

std::string footer_of(const Names& examples) {
  return "Examples:\n  " + join(examples, "\n  ");
}

}  // namespace

Invocation parse_arguments(int argc, char** argv) {
  Invocation invocation;
  CLI::App program("From \"Deadlock found when trying to get lock\" to a proven fix.", "unknot");
  program.set_version_flag("--version", "unknot " UNKNOT_VERSION);
  program.require_subcommand(0, 1);
  std::string wanted;
  program.add_option("--print", wanted, "Print the man page or a completion script")
      ->check(CLI::IsMember({"man", "bash", "zsh"}))
      ->option_text("man|bash|zsh");
  std::vector<Subcommand> commands;
  Names examples;
  for (CommandEntry& entry : entries()) {
    CLI::App& parser = *program.add_subcommand(entry.command.name, entry.command.summary);
    parser.footer(footer_of(entry.command.examples));
    parser.callback([&invocation, run = entry.run] { invocation.command = run; });
    Flags flags(parser, entry.command);
    entry.declare(flags, invocation.options);
    examples.push_back(entry.command.examples.front());
    commands.push_back(std::move(entry.command));
  }
  program.footer(footer_of(examples));
  try {
    program.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return {.bad_usage = program.exit(error) != 0};
  }
  if (!wanted.empty()) {
    const auto for_shell = wanted == "bash" ? bash_completion : zsh_completion;
    io::write_output("", wanted == "man" ? man_page(commands) : for_shell(commands));
    return {};
  }
  invocation.bad_usage = invocation.command == nullptr;
  if (invocation.bad_usage) std::cerr << program.help();
  const app::Options& options = invocation.options;
  const bool asks_a_server =
      invocation.command == app::analyze &&
      (options.server.mysql.names_a_server() || !options.server.defaults_file.empty());
  const bool reads_once = invocation.command == app::analyze || invocation.command == app::verify ||
                          invocation.command == app::plan || invocation.command == app::lint;
  const bool reads_stdin = invocation.command == app::locks
                               ? options.sql.empty()
                               : reads_once && !asks_a_server && options.input.paths.empty();
  if (reads_stdin && isatty(STDIN_FILENO) != 0) app::tell("Paste the input, then press Ctrl-D.");
  return invocation;
}

}  // namespace unknot::cli
