#include "cli/manual.hpp"

#include <fmt/core.h>

#include "model/text.hpp"

namespace unknot::cli {
namespace {

std::string roff(std::string_view text) {
  return "\\&" + replace_all(replace_all(replace_all(text, "\\", "\\e"), "-", "\\-"), "'", "\\(aq");
}

bool takes_a_path(const Flag& flag) {
  return contains(flag.argument, "FILE") || flag.argument == "DIR" || flag.argument == "PATH";
}

std::string man_section(const Subcommand& command) {
  std::string text =
      fmt::format(".SS unknot {} [OPTION]... {}\n{}.\n", command.name,
                  command.choices.empty() ? "[FILE]..." : "[ID]", roff(command.summary));
  for (const Flag& flag : command.flags) {
    const std::string argument =
        flag.argument.empty() ? "" : fmt::format(" \\fI{}\\fR", roff(flag.argument));
    const std::string choices = flag.choices.empty() ? "" : ". One of: " + join(flag.choices, ", ");
    text += fmt::format(".TP\n\\fB{}\\fR{}\n{}.\n", roff(join(flag.names, ", ")), argument,
                        roff(flag.help + choices));
  }
  return text;
}

std::string bash_case(const Subcommand& command) {
  std::vector<std::string> names;
  std::string text = fmt::format("    {})\n      case $previous in\n", command.name);
  for (const Flag& flag : command.flags) {
    append(names, flag.names);
    if (flag.argument.empty()) continue;
    text += fmt::format(
        "        {}) {} ;;\n", join(flag.names, "|"),
        takes_a_path(flag) ? "return" : fmt::format("words='{}'", join(flag.choices, " ")));
  }
  return text +
         fmt::format(
             "        *) if [[ $current == -* ]]; then words='{}'; else {}; fi ;;\n      esac ;;\n",
             join(names, " "),
             command.choices.empty() ? "return"
                                     : fmt::format("words='{}'", join(command.choices, " ")));
}

std::string zsh_case(const Subcommand& command) {
  std::string text = fmt::format("  {})\n    _arguments -s", command.name);
  for (const Flag& flag : command.flags) {
    const std::string help =
        replace_all(replace_all(replace_all(flag.help, "[", "\\["), "]", "\\]"), ":", "\\:");
    const std::string values = flag.choices.empty() ? " " : "(" + join(flag.choices, " ") + ")";
    const std::string argument =
        flag.argument.empty() ? "" : ":value:" + (takes_a_path(flag) ? "_files" : values);
    for (const std::string& name : flag.names)
      text += " \\\n      " + shell_word(fmt::format("*{}[{}]{}", name, help, argument));
  }
  return text + fmt::format(" \\\n      '{}' ;;\n",
                            command.choices.empty() ? "*:input:_files"
                                                    : ":id:(" + join(command.choices, " ") + ")");
}

}  // namespace

std::string man_page(const std::vector<Subcommand>& commands) {
  std::string sections;
  std::string examples;
  for (const Subcommand& command : commands) {
    sections += man_section(command);
    for (const std::string& example : command.examples) examples += roff(example) + "\n";
  }
  return fmt::format(R"(.TH UNKNOT 1 "" "unknot {}"
.SH NAME
unknot \- from an InnoDB deadlock to a proven fix
.SH SYNOPSIS
\fBunknot\fR \fICOMMAND\fR [\fIOPTION\fR]... [\fIFILE\fR]...
.SH DESCRIPTION
unknot reads InnoDB deadlock reports and p6spy logs, ties each transaction to its trace and message,
names the cause, and tries the remedies on a test schema.
Inputs are files or folders, in any order, and are recognised by content; with none, standard input is read.
Reports go to standard output, and warnings to standard error.
.SH COMMANDS
{}.SH EXIT STATUS
.TP
0
Done. For analyze without \-\-fail\-on, also when deadlocks were found.
.TP
1
A gate tripped: \-\-fail\-on, an error from lint, or verify proved nothing.
.TP
2
Bad usage, or input that is missing, empty, unrecognised or past a limit.
.TP
3
A server failed, or the report could not be written.
.SH ENVIRONMENT
MYSQL_PWD and REDISCLI_AUTH hold passwords. NO_COLOR turns colour off, and COLUMNS sets the width
where there is no terminal. TMPDIR holds private servers, and large input that came packed or through a pipe.
.SH EXAMPLES
.nf
{}.fi
.SH SEE ALSO
The manual, in share/doc/unknot.
)",
                     UNKNOT_VERSION, sections, examples);
}

std::string bash_completion(const std::vector<Subcommand>& commands) {
  std::vector<std::string> names;
  std::string cases;
  for (const Subcommand& command : commands) {
    names.push_back(command.name);
    cases += bash_case(command);
  }
  return fmt::format(R"(# With no reply, bash completes file names.
_unknot() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD - 1]}} words='{} --help --version'
  COMPREPLY=()
  ((COMP_CWORD == 1)) || case ${{COMP_WORDS[1]}} in
{}  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}}
complete -o default -F _unknot unknot
)",
                     join(names, " "), cases);
}

std::string zsh_completion(const std::vector<Subcommand>& commands) {
  std::vector<std::string> summaries;
  std::string cases;
  for (const Subcommand& command : commands) {
    summaries.push_back(shell_word(command.name + ":" + command.summary));
    cases += zsh_case(command);
  }
  return fmt::format(R"(#compdef unknot
if ((CURRENT == 2)); then
  local -a summaries=({})
  _describe command summaries
  return
fi
shift words
((CURRENT--))
case $words[1] in
{}esac
)",
                     join(summaries, " "), cases);
}

}  // namespace unknot::cli
