#include "parsers/innodb/repair.hpp"

#include <map>

#include "model/text.hpp"
#include "parsers/regex.hpp"

namespace unknot::parsers {
namespace {

using Lines = std::vector<SavedLine>;

/// `prefix` as a pattern in which any number may stand for its numbers: "12 | " is `\d+\s*\|`.
std::string generalised(std::string_view prefix) {
  std::string pattern = "^\\s*";
  char previous = ' ';
  for (const char c : trim(prefix)) {
    if (is_digit(c)) {
      if (!is_digit(previous)) pattern += "\\d+";
    } else if (is_space(c)) {
      if (!is_space(previous)) pattern += "\\s+";
    } else {
      pattern += regex_literal({&c, 1});
    }
    previous = c;
  }
  return pattern + (is_digit(previous) ? "(?:\\s|$)" : " ?");
}

/// Some phrases always start a line. What keeps coming before them is decoration: line numbers,
/// comment marks, a logger's prefix.
void strip_common_prefix(Lines& lines) {
  constexpr std::size_t max_prefix = 200;
  static const Regex line_start(
      R"(TRANSACTION \w+(?: \d+)?, ACTIVE|mysql tables in|(?:MySQL|MariaDB) thread id \d|RECORD LOCKS|TABLE LOCK)");
  std::map<std::string, std::size_t> votes;
  std::size_t voters = 0;
  for (const SavedLine& line : lines) {
    const auto match = line_start.search(line.text);
    if (!match) continue;
    ++voters;
    const std::string_view prefix = trim(std::string_view(line.text).substr(0, match->begin));
    if (!prefix.empty() && prefix.size() <= max_prefix) ++votes[generalised(prefix)];
  }
  for (const auto& [pattern, count] : votes) {
    if (count < 2 || count * 2 <= voters) continue;
    const Regex prefix(pattern);
    for (SavedLine& line : lines) {
      if (const auto match = prefix.search(line.text)) line.text.erase(0, match->end);
    }
  }
}

/// Markdown escapes, HTML tags and the right-hand side of a box.
void strip_markup(Lines& lines) {
  static const Regex escaped_phrase(R"(\\\*\\\*|lock\\_mode|n\\_fields)");
  static const Regex escape(R"(\\(?=[-*_`#<>()\[\].]))");
  static const Regex tags(R"((?i)</?(?:br|p|div|span|code|pre|b|strong|em|i)\b[^<>]*>|\s+\|\s*$)");
  const bool markdown = std::ranges::any_of(
      lines, [](const SavedLine& line) { return escaped_phrase.found_in(line.text); });
  for (SavedLine& line : lines) {
    if (markdown) line.text = escape.erase_all(line.text);
    line.text = replace_all(replace_all(line.text, "<br", " <br"), "&nbsp;", " ");
    line.text = tags.erase_all(line.text);
  }
}

/// A terminal breaks long lines at its last column, even inside a word.
Lines without_hard_wraps(const Lines& lines) {
  constexpr std::size_t narrowest = 40;
  std::map<std::size_t, std::size_t> widths;
  for (const SavedLine& line : lines) ++widths[line.text.size()];
  const auto widest = std::find_if(widths.rbegin(), widths.rend(),
                                   [](const auto& width) { return width.second >= 3; });
  if (widest == widths.rend() || widest->first < narrowest) return lines;
  Lines whole;
  bool continued = false;
  for (const SavedLine& line : lines) {
    if (continued) {
      whole.back().text += line.text;
    } else {
      whole.push_back(line);
    }
    continued = line.text.size() == widest->first;
  }
  return whole;
}

/// Wrapped at words, the long lock lines would end wherever a word does.
bool is_wrapped_hard(const Lines& lines) {
  const auto size_of = [](const SavedLine& line) { return line.text.size(); };
  const std::size_t width = size_of(*std::ranges::max_element(lines, {}, size_of));
  return std::ranges::all_of(lines, [&](const SavedLine& line) {
    const bool is_long =
        contains(line.text, "RECORD LOCKS") || (width <= 90 && contains(line.text, "thread id"));
    const bool starts_afresh = line.text.starts_with("RECORD LOCKS") || line.text.starts_with('M');
    return !is_long || (starts_afresh && line.text.size() + 1 >= width);
  });
}

/// Where the SQL starts in a thread line that it was glued to. The thread's state may itself be
/// "update", or end in it.
std::size_t statement_start(std::string_view line) {
  static const Regex start(
      R"((?ix) query\ id\ \d+\ \S+ .*? \s \K (?&comments) \(?
           (?: (?&verb) | update\b (?! \s* (?&comments) (?: (?&verb) | update\b | $ ) ) )
         (?(DEFINE) (?<comments> (?:/\*.*?\*/\s*)* )
                    (?<verb> (?:select|insert|replace|delete|with|call|load|create|alter)\b(?![-_.]) ) ))");
  const auto match = start.search(line);
  return match ? match->begin : line.size();
}

/// Joins all the lines and breaks the text again at InnoDB's own phrases.
Lines relined(const Lines& lines) {
  static const Regex phrase(
      R"((?x) LATEST\ DETECTED\ DEADLOCK | [Tt]ransactions\ deadlock\ detected | TOO\ DEEP\ OR\ LONG
       | (?:\d{4}-\d\d-\d\d[T\ ]|\b\d{6}\ ) \d?\d:\d\d:\d\d \S* \ ?
           (?: (?:0x)?[0-9a-f]* \ ? (?= \*|\(1\)|TOO\ DEEP|INNODB\ MONITOR )
             | \w* \ ? (?: (?:\[[\w-]+\]\ ?)+ (?:InnoDB:\ ?)? | InnoDB:\ ? )
               (?: [Tt]ransactions\ deadlock | \*+\ (?:\(\d+\)\ )?[A-Z]+ )? )
       | (?:\*+\ ?)? (?:\(\d+\)\ ?)? (?: (?:Priority\ |Victim\ )?TRANSACTION: | HOLDS\ THE\ LOCK
           | WAITING\ FOR\ THIS\ LOCK | CONFLICTING\ WITH | WE\ ROLL\ BACK\ TRANSACTION )
       | (?<!-)TRANSACTION\ [\w()]+(?:\ \d+)?,\ ACTIVE | mysql\ tables\ in\ use
       | (?:LOCK\ WAIT\ )?\b\d+\ lock\ struct | (?:LOCK\ BLOCKING\ )?(?:MySQL|MariaDB)\ thread\ id
       | RECORD\ LOCKS\ space | TABLE\ LOCK\ table | Record\ lock,\ heap | \b\d+:\ (?:len\b|SQL\ [ND])
       | -{8,} | (?<=---\ )TRANSACTIONS(?=\ ---))");
  std::string text;
  std::map<std::size_t, Source> origins;
  for (const SavedLine& line : lines) {
    const std::string words = squeezed(line.text);
    if (words.empty()) continue;
    origins[text.size()] = line.source;
    text.append(words).append(" ");
  }
  Lines result;
  const auto add = [&](std::size_t begin, std::size_t end) {
    if (begin == end) return;
    result.push_back(
        {text.substr(begin, end - begin), std::prev(origins.upper_bound(begin))->second});
  };
  const auto add_piece = [&](std::size_t begin, std::size_t end) {
    const std::size_t middle =
        begin + statement_start(std::string_view(text).substr(begin, end - begin));
    add(begin, middle);
    add(middle, end);
  };
  std::size_t start = 0;
  for (auto match = phrase.search(text); match; match = phrase.search(text, match->end)) {
    add_piece(start, match->begin);
    start = match->begin;
  }
  add_piece(start, text.size());
  return result;
}

}  // namespace

std::vector<Lines> repairs_of(const Lines& lines) {
  Lines bare = lines;
  strip_common_prefix(bare);
  const Lines unwrapped = without_hard_wraps(bare);
  if (unwrapped.size() < bare.size() && is_wrapped_hard(bare))
    return {unwrapped, relined(unwrapped), relined(bare)};
  Lines plain = bare;
  strip_markup(plain);
  return {bare, plain, relined(bare), relined(plain), relined(unwrapped)};
}

}  // namespace unknot::parsers
