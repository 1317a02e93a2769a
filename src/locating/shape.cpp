#include "locating/shape.hpp"

#include <functional>

#include "sql/literals.hpp"
#include "sql/token.hpp"

namespace unknot::locating {
namespace {

using sql::Token;
using sql::TokenKind;

/// Then a value is due.
bool awaits_a_value(const Token& token) {
  return (token.kind == TokenKind::symbol && !token.is(")") && !token.is(".") && !token.is(";") &&
          !token.is("*")) ||
         token.is_any({"limit", "offset", "between", "like", "in", "interval", "values", "then",
                       "when", "else"});
}

/// How many tokens at the start are one of the ways in which libraries write a parameter.
std::size_t parameter_length(sql::Tokens tokens) {
  if (tokens.empty()) return 0;
  const Token& first = tokens[0];
  const bool has_a_neighbour = tokens.size() > 1 && first.text.end() == tokens[1].text.begin();
  if (first.text.starts_with(Template::hole)) return 1;
  if (first.kind == TokenKind::word && first.text.starts_with('$'))
    return has_a_neighbour && tokens.size() > 2 && tokens[1].text == "->" ? 3 : 1;
  if (has_a_neighbour && first.is(":") && tokens[1].kind != TokenKind::symbol) return 2;
  if (!has_a_neighbour || !first.is("%")) return 0;
  if (tokens[1].is("(")) return std::min<std::size_t>(5, tokens.size());
  return tokens[1].is_any({"s", "d", "u", "i", "f", "v", "q"}) ? 2 : 0;
}

/// As in `orders_%d`, it is only the start of a name.
bool goes_on(sql::Tokens tokens) {
  return tokens[0].kind == TokenKind::word && parameter_length(sql::after(tokens, 1)) > 0 &&
         tokens[0].text.end() == tokens[1].text.begin();
}

bool counts_as_a_word(const Token& token, bool is_for_a_value) {
  if (token.is_name()) return !token.is_any({"null", "true", "false"});
  return token.is_any({"+", "<", ">", "<=", ">="}) || (token.is("-") && !is_for_a_value);
}

struct Reader {
  std::function<void(std::string)> word;
  std::function<void(std::string)> value;
  std::function<void(std::string_view ending)> gap;
};

void read(std::string_view text, const Reader& reader) {
  const std::vector<Token> tokens = sql::tokenize(text);
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const Token& token = tokens[i];
    const bool is_for_a_value = i > 0 && awaits_a_value(tokens[i - 1]);
    if (const std::size_t length = parameter_length(sql::after(tokens, i))) {
      // After a parenthesis or a comma, it may be a list of columns too.
      if (!is_for_a_value || (length != 2 && tokens[i - 1].is_any({"(", ","})))
        reader.gap(token.text.starts_with(Template::hole) ? token.text.substr(Template::hole.size())
                                                          : "");
      i += length - 1;
    } else if (token.kind == TokenKind::string || token.kind == TokenKind::number) {
      reader.value(sql::text_in(token));
    } else if (token.kind == TokenKind::quoted_name &&
               token.text.find_first_of("$%@") != std::string_view::npos) {
      reader.gap("");
    } else if (counts_as_a_word(token, is_for_a_value) && !goes_on(sql::after(tokens, i))) {
      reader.word(lowered(token.unquoted()));
    }
  }
}

}  // namespace

std::uint64_t Shape::hash() const {
  std::uint64_t all = 0;
  for (const std::string& word : words) all = quick_hash(word, all);
  return all;
}

std::uint64_t Shape::hash_with_values() const {
  std::uint64_t all = mixed(hash(), 1);
  for (const std::string& value : values) all = quick_hash(value, all);
  return all;
}

Shape shape_of(std::string_view statement) {
  Shape shape;
  read(statement, {[&](std::string word) { shape.words.push_back(std::move(word)); },
                   [&](std::string value) { shape.values.push_back(std::move(value)); },
                   [](std::string_view /*ending*/) {}});
  return shape;
}

std::uint32_t Template::number_of(std::string_view word) {
  return static_cast<std::uint32_t>(quick_hash(word)) | 1;
}

void Template::add(std::string_view text, bool optional) {
  const auto add_word = [&](const std::string& word) {
    // MyBatis takes these off the start of a clause.
    parts_.push_back({number_of(word), optional || word == "and" || word == "or"});
  };
  const auto add_constant = [&](const std::string& value) {
    if (!optional && value.find_first_of("%@$?\\'\"_") == std::string::npos)
      constants_.push_back(number_of(value));
  };
  // As in ${prefix}orders.
  const auto add_hole = [&](std::string_view ending) {
    add_gap();
    ending = ending.substr(ending.rfind('.') + 1);
    if (!parts_.empty() && ending.size() > 1 && ending.size() <= UINT8_MAX &&
        ending.find_first_of("@$") == std::string_view::npos)
      parts_.push_back(
          {number_of(lowered(ending)), optional, static_cast<std::uint8_t>(ending.size())});
  };
  read(text, {add_word, add_constant, add_hole});
}

void Template::add_gap() {
  if (!parts_.empty() && parts_.back().word != 0) parts_.push_back({});
}

std::vector<std::uint32_t> Template::numbers_of(const Shape& shape) {
  std::vector<std::uint32_t> numbers;
  std::ranges::transform(shape.words, std::back_inserter(numbers), number_of);
  return numbers;
}

std::vector<int> Template::matches_in(const Shape& shape,
                                      const std::vector<std::uint32_t>& numbers) const {
  std::vector<int> best(numbers.size() + 1, -1);
  best[0] = 0;
  const auto is_at = [&](const Part& part, std::size_t place) {
    const std::string_view word = shape.words[place];
    return part.word == (part.ending == 0 || part.ending > word.size()
                             ? numbers[place]
                             : number_of(word.substr(word.size() - part.ending)));
  };
  for (const Part& part : parts_) {
    for (std::size_t i = 1; part.word == 0 && i < best.size(); ++i)
      best[i] = std::max(best[i], best[i - 1]);
    if (part.word == 0) continue;
    for (std::size_t i = best.size(); i > 0; --i) {
      const std::size_t at = i - 1;
      const int taken = at > 0 && best[at - 1] >= 0 && is_at(part, at - 1) ? best[at - 1] + 1 : -1;
      best[at] = std::max(part.optional ? best[at] : -1, taken);
    }
    if (std::ranges::max(best) < 0) break;
  }
  return best;
}

std::size_t Template::fit_to(const Shape& shape, const std::vector<std::uint32_t>& numbers) const {
  const std::vector<int> best = matches_in(shape, numbers);
  const bool is_whole = best.back() >= 0;
  const auto words =
      static_cast<std::size_t>(std::max(is_whole ? best.back() : std::ranges::max(best), 0));
  if (words < 3 || 5 * words < 3 * shape.words.size()) return 0;
  const bool has_its_constants = std::ranges::all_of(constants_, [&](std::uint32_t constant) {
    return std::ranges::find(shape.values, constant, number_of) != shape.values.end();
  });
  if (!has_its_constants && shape.has_real_values && !shape.values.empty()) return 0;
  return (4 * words) + (is_whole ? 2 : 0) + (has_its_constants ? 1 : 0);
}

}  // namespace unknot::locating
