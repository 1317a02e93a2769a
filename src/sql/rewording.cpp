#include "sql/rewording.hpp"

#include "sql/parser.hpp"
#include "sql/printer.hpp"
#include "sql/signature.hpp"

namespace unknot::sql {
namespace {

constexpr std::size_t unmatched = SIZE_MAX;

std::vector<std::string> spellings_of(Tokens tokens) {
  std::vector<std::string> all;
  for (const Token& token : tokens) {
    if (token.kind == TokenKind::string) {
      all.push_back("'" + token.unquoted());
    } else {
      all.push_back(token.is("!=") ? "<>"
                                   : lowered(token.is_name() ? token.unquoted() : token.text));
    }
  }
  return all;
}

/// For each token of `from`, its place in `to` by their longest common subsequence.
std::vector<std::size_t> align(Tokens from, Tokens to) {
  constexpr std::size_t max_cells = 4'000'000;
  const std::vector<std::string> a = spellings_of(from);
  const std::vector<std::string> b = spellings_of(to);
  std::vector<std::size_t> places(a.size(), unmatched);
  std::size_t start = 0;
  for (; start < std::min(a.size(), b.size()) && a[start] == b[start]; ++start)
    places[start] = start;
  std::size_t rows = a.size() - start;
  std::size_t columns = b.size() - start;
  for (; rows > 0 && columns > 0 && a[start + rows - 1] == b[start + columns - 1];
       --rows, --columns)
    places[start + rows - 1] = start + columns - 1;
  if (rows * columns > max_cells) return places;

  std::vector common(rows + 1, std::vector<std::uint16_t>(columns + 1));
  for (std::size_t i = rows; i-- > 0;) {
    for (std::size_t j = columns; j-- > 0;)
      common[i][j] = a[start + i] == b[start + j] ? common[i + 1][j + 1] + 1
                                                  : std::max(common[i + 1][j], common[i][j + 1]);
  }
  for (std::size_t i = 0, j = 0; i < rows && j < columns;) {
    if (a[start + i] == b[start + j]) {
      places[start + i++] = start + j++;
    } else {
      ++(common[i + 1][j] >= common[i][j + 1] ? i : j);
    }
  }
  return places;
}

/// Those of its parentheses whose partners are elsewhere: ") (".
std::string loose_parentheses(Tokens tokens) {
  std::string loose;
  for (const Token& token : tokens) {
    if (token.is(")") && loose.ends_with('(')) {
      loose.pop_back();
    } else if (token.is_any({"(", ")"})) {
      loose += token.text;
    }
  }
  return loose;
}

/// Copies a text, with some runs of its tokens replaced.
class Splicer {
 public:
  explicit Splicer(std::string_view text) : text_(text), copied_(text.begin()) {}

  /// `own` follows `previous`, and is what the author wrote for `old`.
  void replace(const char* previous, Tokens own, Tokens old, Tokens fresh) {
    const bool only_adds = old.empty();
    const char* end = own.empty() ? previous : own.back().text.end();
    result_.append(copied_, only_adds ? end : previous);
    copied_ = end;
    if (!only_adds && loose_parentheses(own) != loose_parentheses(old)) {
      const std::string loose = loose_parentheses(own);
      add(loose.substr(0, loose.size() - std::min(loose.size(), loose_parentheses(old).size())));
    }
    if (!fresh.empty()) add(text_of(fresh));
    if (result_.ends_with('(')) copied_ = std::find_if_not(copied_, text_.end(), is_space);
    if (copied_ != text_.end() && is_word_character(*copied_) && !result_.ends_with('('))
      result_ += ' ';
  }

  std::string finish() && { return std::move(result_.append(copied_, text_.end())); }

 private:
  void add(std::string_view words) {
    if (words.empty()) return;
    if (!result_.empty() && !result_.ends_with('(') && words[0] != ',' && words[0] != ')')
      result_ += ' ';
    result_ += words;
  }

  std::string_view text_;
  const char* copied_;
  std::string result_;
};

/// A three-way merge, in which `fresh` wins wherever it differs from `old`.
std::string merged(std::string_view text, Tokens old, Tokens fresh) {
  std::vector<Token> own = tokenize(text);
  if (!own.empty() && own.back().is(";")) own.pop_back();
  std::vector<std::size_t> in_own = align(old, own);
  std::vector<std::size_t> in_fresh = align(old, fresh);
  in_own.push_back(own.size());
  in_fresh.push_back(fresh.size());
  Splicer splicer(text);
  for (std::size_t at = 0, i = 0, j = 0, k = 0; at <= old.size(); ++at) {
    if (in_own[at] == unmatched || in_fresh[at] == unmatched) continue;
    const Tokens was = old.subspan(i, at - i);
    const Tokens is = fresh.subspan(k, in_fresh[at] - k);
    if (spellings_of(was) != spellings_of(is))
      splicer.replace(j == 0 ? text.begin() : own[j - 1].text.end(),
                      Tokens(own).subspan(j, in_own[at] - j), was, is);
    i = at + 1;
    j = in_own[at] + 1;
    k = in_fresh[at] + 1;
  }
  return std::move(splicer).finish();
}

bool is_printed_as(const Statement& statement, const std::string& printed) {
  const Signature own = signature_of(to_sql(statement));
  const Signature other = signature_of(printed);
  return own.digest == other.digest && own.values == other.values;
}

}  // namespace

std::string reworded(std::string_view text, const Statement& before, const Statement& after) {
  const std::string old = to_sql(before);
  const std::string fresh = to_sql(after);
  if (old == fresh) return std::string(text);
  const std::string result = merged(text, tokenize(old), tokenize(fresh));
  const Statement said = parse_statement(result);
  const bool is_right =
      said.whole() && (is_printed_as(said, fresh) || !is_printed_as(parse_statement(text), old));
  return is_right ? result : fresh;
}

}  // namespace unknot::sql
