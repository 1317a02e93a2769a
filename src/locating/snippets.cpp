#include "locating/snippets.hpp"

#include <cstring>
#include <optional>

#include "sql/token.hpp"

namespace unknot::locating {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;
constexpr std::size_t max_literal_bytes = std::size_t{64} * 1024;

bool is_a_quote(char c) {
  return c == '"' || c == '\'' || c == '`';
}

bool starts_a_statement(std::string_view text) {
  const auto start = static_cast<std::size_t>(
      std::ranges::find_if(text, [](char c) { return !is_space(c) && c != '('; }) - text.begin());
  if (start == text.size() || !has(std::string_view("siudrwc"), to_lower(text[start])))
    return false;
  const std::string_view word(text.begin() + start,
                              std::find_if_not(text.begin() + start, text.end(), is_letter));
  if (word.size() < 4 || word.size() > 7 || word.end() == text.end() ||
      (!is_space(*word.end()) && *word.end() != '\\'))
    return false;
  return sql::Token{sql::TokenKind::word, word}.is_any(
      {"select", "insert", "update", "delete", "replace", "with", "call"});
}

/// Reads from one literal on, for as long as the code joins more to it.
class Joiner {
 public:
  explicit Joiner(std::string_view rest) : rest_(rest) {}

  /// Nothing unless a statement begins here.
  std::optional<std::string> read() {
    if (rest_.starts_with("<<")) return read_heredoc();
    if (!starts_a_statement(rest_.substr(quote().size()))) return std::nullopt;
    while (add_literal() && moves_to_the_next()) {
    }
    return with_holes(text_);
  }

  [[nodiscard]] std::string_view rest() const { return rest_; }

 private:
  [[nodiscard]] std::string_view quote() const {
    return rest_.substr(0,
                        rest_.size() > 2 && rest_[1] == rest_[0] && rest_[2] == rest_[0] ? 3 : 1);
  }

  std::optional<std::string> read_heredoc() {
    const std::size_t start = rest_.find_first_not_of("<~- '\"");
    const std::size_t body = rest_.substr(0, 200).find('\n');
    if (body == nowhere || start > body) return std::nullopt;
    const std::string_view tag(rest_.begin() + start,
                               std::find_if_not(rest_.begin() + start, rest_.end(), is_letter));
    if (tag.empty() || !starts_a_statement(rest_.substr(body))) return std::nullopt;
    const std::size_t end =
        std::min(rest_.find(tag, body), std::min(rest_.size(), max_literal_bytes));
    const std::string_view text = rest_.substr(body, end - body);
    rest_.remove_prefix(end);
    return with_holes(text);
  }

  bool add_literal() {
    const std::string_view end = quote();
    rest_.remove_prefix(end.size());
    for (; !rest_.empty() && !rest_.starts_with(end) && text_.size() < max_literal_bytes;
         rest_.remove_prefix(1)) {
      const bool is_escaped = rest_[0] == '\\' && rest_.size() > 1;
      if (is_escaped) rest_.remove_prefix(1);
      text_ += is_escaped && has(std::string_view("nrt"), rest_[0]) ? ' ' : rest_[0];
    }
    if (!rest_.starts_with(end)) return false;
    rest_.remove_prefix(end.size());
    return true;
  }

  void skip_spaces() {
    for (std::size_t size = 0; size != rest_.size();) {
      size = rest_.size();
      rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n\\"), rest_.size()));
      if (rest_.starts_with("//") || rest_.starts_with("# "))
        rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
    }
  }

  /// Past a prefix such as Python's f.
  bool is_at_a_literal() {
    skip_spaces();
    const std::size_t quote = rest_.substr(0, 3).find_first_not_of("frbu@$");
    if (quote == nowhere || !is_a_quote(rest_[quote])) return false;
    rest_.remove_prefix(quote);
    return true;
  }

  bool takes(std::string_view joint) {
    skip_spaces();
    if (!rest_.starts_with(joint)) return false;
    rest_.remove_prefix(joint.size());
    return true;
  }

  /// An expression between two literals, up to its `joint`.
  bool skips_an_operand(char joint) {
    text_ += Template::hole;
    for (int depth = 0; !rest_.empty() && depth >= 0; rest_.remove_prefix(1)) {
      const char c = rest_[0];
      if (depth == 0 && (c == ';' || c == ',' || c == '\n')) return takes({&joint, 1});
      if (depth == 0 && c == joint) return takes({&joint, 1});
      depth += int{c == '(' || c == '['} - int{c == ')' || c == ']'};
    }
    return false;
  }

  bool moves_to_the_next() {
    const std::string_view before = rest_;
    if (is_at_a_literal()) return true;
    // An annotation takes the lines of a statement as an array.
    if (takes(","))
      return is_at_a_literal() && contains(before.substr(0, before.size() - rest_.size()), "\n") &&
             is_more_sql();
    if (takes(")")) return takes(".append(") && is_at_a_literal();
    const char joint = rest_.empty() ? ' ' : rest_[0];
    const bool is_a_call = joint == '.' && rest_.size() > 1 && is_letter(rest_[1]);
    if ((joint != '+' && joint != '.') || is_a_call) return false;
    rest_.remove_prefix(1);
    while (!is_at_a_literal()) {
      if (!skips_an_operand(joint)) return false;
    }
    return true;
  }

  bool is_more_sql() {
    text_ += ' ';
    return !starts_a_statement(rest_.substr(1)) &&
           contains(rest_.substr(0, rest_.find(rest_[0], 1)), " ");
  }

  std::string_view rest_;
  std::string text_;
};

bool is_in_a_comment(std::string_view text, std::size_t at) {
  const std::string_view near = text.substr(0, at).substr(at - std::min<std::size_t>(at, 500));
  const std::string_view line = trim(near.substr(near.rfind('\n') + 1));
  return line.starts_with("//") || line.starts_with('#') || line.starts_with('*') ||
         line.starts_with("/*");
}

}  // namespace

std::size_t LineCounter::line_at(std::size_t offset) {
  offset = std::clamp(offset, offset_, text_.size());
  line_ +=
      static_cast<std::size_t>(std::ranges::count(text_.substr(offset_, offset - offset_), '\n'));
  offset_ = offset;
  return line_;
}

std::string with_holes(std::string_view text) {
  std::string result;
  for (std::size_t open = text.find('{'); open != nowhere && text.find('}', open) != nowhere;
       open = text.find('{')) {
    const bool has_a_sigil = open > 0 && (text[open - 1] == '#' || text[open - 1] == '$');
    result.append(text.substr(0, open - (has_a_sigil ? 1 : 0))).append(Template::hole);
    text.remove_prefix(text.find('}', open) + 1);
  }
  return result.append(text);
}

std::vector<Snippet> snippets_in_code(const std::string& code) {
  const std::string_view text = code;
  std::vector<Snippet> all;
  LineCounter lines(text);
  for (std::size_t at = 0; at + 1 < text.size(); ++at) {
    at += std::strcspn(&code[at], "\"'`<");
    if (at + 1 >= text.size() || (!is_a_quote(text[at]) && text.substr(at, 2) != "<<")) continue;
    Joiner joiner(text.substr(at));
    const std::optional<std::string> statement = joiner.read();
    if (!statement) continue;
    Snippet snippet{.line = lines.line_at(at)};
    snippet.text.add(*statement);
    if (snippet.text.is_worth_keeping() && !is_in_a_comment(text, at))
      all.push_back(std::move(snippet));
    at = text.size() - joiner.rest().size() - 1;
  }
  return all;
}

std::vector<Snippet> snippets_in_script(std::string_view text) {
  std::vector<Snippet> all;
  LineCounter lines(text);
  const std::vector<sql::Token> tokens = sql::tokenize(text);
  for (const sql::Tokens statement : sql::split_top_level(tokens, ";")) {
    const std::string_view own = sql::text_of(statement);
    if (!starts_a_statement(own) || own.size() > max_literal_bytes) continue;
    Snippet snippet{.line = lines.line_at(static_cast<std::size_t>(own.data() - text.data()))};
    snippet.text.add(with_holes(own));
    if (snippet.text.is_worth_keeping()) all.push_back(std::move(snippet));
  }
  return all;
}

}  // namespace unknot::locating
