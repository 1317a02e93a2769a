#include "sql/ddl/script.hpp"

#include <array>
#include <utility>

#include "sql/ddl/programs.hpp"

namespace unknot::sql::ddl {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

/// The client's own mark for the end of a statement, whatever the delimiter is.
constexpr std::string_view end_mark = "\\G";

std::string_view line_at(std::string_view text, std::size_t at) {
  return text.substr(at, text.find('\n', at) - at);
}

/// The border of a table, the line between two rows, or the count of them.
bool is_rule(std::string_view line) {
  return (line.starts_with("+--") && line.find_first_not_of("+-") == nowhere) ||
         (line.starts_with("***") && line.ends_with("***") && contains(line, ". row *")) ||
         (!line.empty() && is_digit(line[0]) &&
          (contains(line, " row in set") || contains(line, " rows in set")));
}

std::string_view without_prompt(std::string_view line) {
  const std::size_t end = line.find("> ");
  const bool has_prompt = line.starts_with("mysql> ") || line.starts_with("MariaDB [");
  return has_prompt && end != nowhere ? line.substr(end + 2) : line;
}

/// After a view or a program, SHOW CREATE prints a character set and one of its collations.
std::string_view without_last_cells(std::string_view line, char border) {
  if (line.find(border) == nowhere) return line;
  const std::vector<std::string_view> cells = split(line, border);
  for (std::size_t i = 1; i + 1 < cells.size(); ++i) {
    const std::string_view charset = trim(cells[i]);
    const std::string_view collation = trim(cells[i + 1]);
    if (!charset.empty() && collation.starts_with(charset) &&
        std::ranges::all_of(collation, is_word_character) &&
        (collation.ends_with("_ci") || collation.ends_with("_cs") || collation.ends_with("_bin")))
      return {line.begin(), cells[i].begin() - 1};
  }
  return line;
}

/// `mysql -e` prints an object's name, a tab, and its definition with escapes.
bool is_escaped_row(std::string_view line) {
  const std::size_t definition = line.find("\tCREATE ");
  if (definition == nowhere) return false;
  const std::string_view name = trim(line.substr(0, line.find('\t')));
  return !name.empty() && contains(line.substr(definition), name);
}

struct PlainScript {
  std::string text{};
  std::vector<std::size_t> added_breaks{};  ///< Where a line ends that was not one in the file.

  void add_unescaped(std::string_view row) {
    for (std::size_t at = 0; at < row.size(); ++at) {
      const char next = row[at] == '\\' && at + 1 < row.size() ? row[at + 1] : ' ';
      const std::size_t escape = std::string_view("nt\\").find(next);
      if (next == 'n') added_breaks.push_back(text.size());
      text += escape == nowhere ? row[at] : "\n\t\\"[escape];
      if (escape != nowhere) ++at;
    }
  }
};

PlainScript without_client_frames(std::string_view text) {
  PlainScript script;
  for (const std::string_view printed : split(text, '\n')) {
    const std::string_view line = without_prompt(printed);
    if (line.size() < printed.size()) script.text += end_mark;
    std::string_view kept = without_last_cells(without_last_cells(line, '|'), '\t');
    if (is_rule(trim(line)) || trim(line).starts_with("character_set_client: ")) kept = {};
    if (is_escaped_row(kept)) {
      script.add_unescaped(kept);
      if (contains(kept, "\\n")) script.text += end_mark;  // With --raw the row goes on.
    } else {
      script.text += kept;
    }
    if (kept.size() < line.size()) script.text += end_mark;
    script.text += '\n';
  }
  return script;
}

bool runs_comment(const std::optional<ServerVersion>& server, bool for_mariadb, int release) {
  if (release == 99999 || release == 999999) return false;  // These mean "never".
  if (!server) return true;
  if (!server->mariadb) return !for_mariadb && release <= server->number;
  const bool for_later_mysql = !for_mariadb && release >= 50700 && release < 100000;
  return !for_later_mysql && release <= server->number;
}

/// Writes spaces over DELIMITER, the delimiters themselves, and the marks of versioned comments.
/// It goes by characters, since a delimiter is not a token: `END$$` is one word.
class Scanner {
 public:
  Scanner(std::string& text, const std::optional<ServerVersion>& server)
      : text_(text), server_(server) {}

  /// The offsets that no statement runs past.
  std::vector<std::size_t> cuts() && {
    while (at_ < text_.size()) step(std::string_view(text_).substr(at_));
    cuts_.push_back(text_.size());
    return std::move(cuts_);
  }

 private:
  void step(std::string_view rest) {
    const char c = rest[0];
    if (is_space(c)) {
      starts_line_ |= c == '\n';
      ++at_;
      return;
    }
    if (std::exchange(starts_line_, false) && client_line(line_at(rest, 0))) return;
    if (rest.starts_with(end_mark)) return cut(end_mark.size());
    if (delimiter_ != ";" && rest.starts_with(delimiter_)) return cut(delimiter_.size());
    if (rest.starts_with("/*")) return comment(rest);
    if (opened_ > 0 && rest.starts_with("*/")) {
      --opened_;
      return blank(2);
    }
    if (c == '#' || (rest.starts_with("--") && (rest.size() == 2 || is_space(rest[2])))) {
      const std::string_view line = line_at(rest, 0);
      if (line.ends_with(end_mark)) return cut(line.size());
      at_ += line.size();
      return;
    }
    if (between_statements_ && delimiter_ == ";" && c != ';') start_statement(rest);
    between_statements_ = c == ';';
    at_ += c == '\'' || c == '"' || c == '`' ? quoted_length(rest) : 1;
  }

  /// The tokens of a whole dump would take ten times its size, so it is cut where that is safe.
  void start_statement(std::string_view rest) {
    constexpr auto plain = std::to_array<std::string_view>({"CREATE TABLE ", "CREATE DATABASE ",
                                                            "CREATE VIEW ", "DROP ", "SET ", "USE ",
                                                            "LOCK ", "UNLOCK ", "ALTER TABLE "});
    if (!may_be_in_a_body_ && rest.starts_with(plain[0])) cuts_.push_back(at_);
    may_be_in_a_body_ |= std::ranges::none_of(
        plain, [&](std::string_view start) { return rest.starts_with(start); });
  }

  bool client_line(std::string_view line) {
    if (between_statements_ && line.starts_with("--")) {  // Liquibase writes "--changeset".
      blank(line.size());
      return true;
    }
    constexpr std::string_view command = "delimiter";
    if (!equal_ignoring_case(line.substr(0, command.size()), command)) return false;
    const std::string_view argument = trim(line.substr(command.size()));
    if (argument.empty() || !is_space(line[command.size()])) return false;
    const std::string_view word = argument.substr(0, argument.find_first_of(" \t"));
    // A column may have that name.
    if (!between_statements_ && (is_letter(word[0]) || word != argument)) return false;
    delimiter_ = word;
    cut(line.size());
    return true;
  }

  static std::size_t quoted_length(std::string_view rest) {
    Token token;
    Tokenizer(rest).next(token);
    return token.text.size();
  }

  void comment(std::string_view rest) {
    const std::size_t end = rest.find("*/", 2);
    const std::size_t length = end == nowhere ? rest.size() : end + 2;
    const bool for_mariadb = rest.starts_with("/*M!");
    if (!for_mariadb && !rest.starts_with("/*!")) {
      at_ += length;
      return;
    }
    const std::size_t mark = for_mariadb ? 4 : 3;
    std::string_view digits = rest.substr(mark, 6);
    digits = digits.substr(0, digits.find_first_not_of("0123456789"));
    if (digits.size() < 5) digits = {};
    if (!runs_comment(server_, for_mariadb, to_number<int>(digits).value_or(0)))
      return blank(length);
    ++opened_;
    blank(mark + digits.size());
  }

  void cut(std::size_t length) {
    cuts_.push_back(at_);
    between_statements_ = true;
    may_be_in_a_body_ = false;
    blank(length);
  }

  void blank(std::size_t length) {
    for (const std::size_t end = at_ + length; at_ < end; ++at_) {
      if (text_[at_] != '\n') text_[at_] = ' ';
    }
  }

  std::string& text_;
  std::optional<ServerVersion> server_;
  std::vector<std::size_t> cuts_;
  std::string delimiter_ = ";";
  std::size_t at_ = 0;
  bool starts_line_ = true;
  bool between_statements_ = true;
  bool may_be_in_a_body_ = false;  ///< Of a program, whose semicolons end no statement.
  int opened_ = 0;                 ///< Versioned comments.
};

/// "Create Table:", and the same words as the name of a column of the client's output.
bool is_heading(Tokens tokens, std::size_t at) {
  if (tokens[at].text != "Create") return false;
  const bool after_cell = at > 0 && tokens[at - 1].text.end() + 1 == tokens[at].text.begin() &&
                          *tokens[at - 1].text.end() == '\t' && tokens[at - 1].is_name();
  return after_cell || (at + 2 < tokens.size() && tokens[at + 2].is_any({":", "|"}));
}

/// The client prints no semicolons, so CREATE also ends what came before it.
std::size_t statement_length(Tokens tokens, bool has_delimiter) {
  if (const auto length = compound_length(tokens, has_delimiter)) return *length;
  const bool names_rights = tokens[0].is_any({"grant", "revoke"});
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    if (tokens[at].is(";")) return at;
    if (at > 0 && tokens[at].is("create") && !names_rights &&
        !tokens[at - 1].is_any({"show", "."}) && !is_heading(tokens, at))
      return at;
  }
  return tokens.size();
}

}  // namespace

std::optional<ServerVersion> server_of_dump(std::string_view text) {
  constexpr std::size_t heading = 2048;
  constexpr std::string_view label = "server version";
  const std::string start = lowered(text.substr(0, heading));
  for (std::string_view line : split(start, '\n')) {
    const std::size_t at = line.find(label);
    if (at == nowhere) continue;
    line = line.substr(at + label.size());
    line = trim(line.substr(line.starts_with(':') ? 1 : 0));
    if (line.starts_with("5.5.5-")) line.remove_prefix(6);  // MariaDB's, for old clients.
    if (const auto version = parse_server_version(line.substr(0, line.find(' ')))) return version;
  }
  return std::nullopt;
}

void for_each_statement(std::string_view text, const std::optional<ServerVersion>& server,
                        const std::function<void(Tokens, std::size_t line)>& handle) {
  PlainScript script = without_client_frames(text);
  const std::vector<std::size_t> cuts = Scanner(script.text, server).cuts();
  const std::string_view plain = script.text;
  const char* counted = plain.data();
  std::size_t breaks = 0;
  const auto line_of = [&](const Token& token) {
    breaks += static_cast<std::size_t>(std::count(counted, token.text.data(), '\n'));
    counted = token.text.data();
    const auto added = std::ranges::lower_bound(script.added_breaks,
                                                static_cast<std::size_t>(counted - plain.data()));
    return 1 + breaks - static_cast<std::size_t>(added - script.added_breaks.begin());
  };
  std::size_t start = 0;
  for (const std::size_t end : cuts) {
    const std::vector<Token> tokens = tokenize(plain.substr(start, end - start));
    for (Tokens rest = tokens; !rest.empty();) {
      const std::size_t length = statement_length(rest, end < plain.size());
      if (length > 0 && !is_heading(rest, 0)) handle(rest.first(length), line_of(rest[0]));
      rest = after(rest, std::max<std::size_t>(length, 1));
    }
    start = end;
  }
}

}  // namespace unknot::sql::ddl
