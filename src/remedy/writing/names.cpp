#include "remedy/writing/names.hpp"

#include <fmt/core.h>

#include "sql/literals.hpp"

namespace unknot::remedy {
namespace {

using sql::Expression;
using sql::Token;
using sql::TokenKind;
using Use = workload::Label::Use;

constexpr std::string_view and_more = "/* and more */";

std::string stem_for(std::string_view column) {
  std::string stem(column);
  std::erase_if(stem, [](char c) { return !is_letter(c) && !is_digit(c) && c != '_'; });
  return stem.empty() || is_digit(stem[0]) ? "value" : stem;
}

/// The grammar wants a literal there, or it is no data: a precision, a JSON path, a separator.
bool is_fixed(const Expression& value, const Expression& parent) {
  const std::string& text = value.value.text;
  if (value.value.kind == sql::Value::Kind::number) return sql::takes_a_precision(parent.name);
  return parent.is(sql::Operator::json_extract) || parent.is(sql::Operator::json_unquote) ||
         (text.size() == 1 && !is_letter(text[0]) && !is_digit(text[0]));
}

std::set<const Expression*> fixed_in(const sql::Statement& tree) {
  std::set<const Expression*> fixed;
  sql::walk(tree, {.expression =
                       [&](const Expression& parent) {
                         for (const Expression& operand : parent.operands) {
                           if (is_fixed(operand, parent)) fixed.insert(&operand);
                         }
                       },
                   .query =
                       [&](const sql::Query& query) {
                         if (query.limit) fixed.insert(&*query.limit);
                         if (query.offset) fixed.insert(&*query.offset);
                         for (const auto* terms : {&query.order_by, &query.group_by}) {
                           for (const sql::Ordering& term : *terms) fixed.insert(&term.expression);
                         }
                       }});
  return fixed;
}

/// The items of the list that follows `IN` or `VALUES` at the start of `tokens`.
std::vector<sql::Tokens> items_after(sql::Tokens tokens) {
  if (tokens.size() < 3 || !tokens[1].is("(") || tokens[2].is_any({"select", "with"})) return {};
  const sql::Tokens rest = tokens.subspan(1);
  if (tokens[0].is("in")) return sql::split_top_level(sql::enclosed(rest), ",");
  std::vector<sql::Tokens> rows =
      sql::split_top_level(rest.first(sql::find_top_level(rest, {"on", "as", "returning"})), ",");
  return std::ranges::all_of(rows, [](sql::Tokens row) { return row[0].is("("); })
             ? rows
             : std::vector<sql::Tokens>();
}

/// Without the middle of a long list. The last item may stand for the keys that were read.
std::string abridged(std::string_view text) {
  constexpr std::size_t max_rows = 2;
  constexpr std::size_t max_items = 4;
  const std::vector<Token> tokens = sql::tokenize(text);
  std::string result;
  const char* copied = text.begin();
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (tokens[i].text.begin() < copied || !tokens[i].is_any({"in", "values", "value"})) continue;
    const std::vector<sql::Tokens> items = items_after(sql::Tokens(tokens).subspan(i));
    const std::size_t most = tokens[i].is("in") ? max_items : max_rows;
    if (items.size() <= most) continue;
    result.append(copied, items[most - 2].back().text.end()).append(" ").append(and_more);
    copied = items[items.size() - 2].back().text.end();
  }
  return result.append(copied, text.end());
}

/// How many columns each list of keys has.
std::map<std::string, std::size_t> widths_in(const sql::Statement& tree) {
  std::map<std::string, std::size_t> widths;
  sql::walk(tree, {.expression = [&](const Expression& part) {
              if (part.is(sql::Operator::in) && part.operands[0].is(Expression::Kind::row))
                widths[part.operands.back().name] = part.operands[0].operands.size();
            }});
  return widths;
}

/// Writes the tokens of a text out again, on one line.
class Copier {
 public:
  void add(const Token& token, std::string_view named, std::string_view plain) {
    const bool has_a_gap = end_ != nullptr && end_ != token.text.begin();
    end_ = token.text.end();
    lengths_ = {text.named.size(), text.plain.size()};
    text.named.append(has_a_gap ? " " : "").append(named);
    text.plain.append(has_a_gap ? " " : "").append(plain);
    last_ = token;
  }

  /// A parameter takes in what belongs to its literal: a sign, the DATE of a date.
  void add_parameter(Token token, std::string_view before, const std::string& name,
                     std::size_t width) {
    const bool is_signed = token.kind == TokenKind::number && sql::ends_in_sign(before);
    if (is_signed ||
        (token.kind == TokenKind::string && last_.is_any({"date", "time", "timestamp"}))) {
      const bool had_a_gap = text.named[lengths_.first] == ' ';
      text.named.resize(lengths_.first + (had_a_gap ? 1 : 0));
      text.plain.resize(lengths_.second + (had_a_gap ? 1 : 0));
      end_ = token.text.begin();
    }
    const std::string marks = join(std::vector<std::string>(width, "?"), ", ");
    add(token, ":" + name, width > 1 ? "(" + marks + ")" : marks);
  }

  NamedText text;

 private:
  const char* end_ = nullptr;
  std::pair<std::size_t, std::size_t> lengths_;
  Token last_;
};

bool is_a_literal(const Token& token) {
  return token.kind >= TokenKind::string && token.kind <= TokenKind::placeholder;
}

/// What follows a curled quote may be any part of a value.
bool is_damage(const Token& token) {
  return token.kind == TokenKind::word && contains(token.text, "\xE2\x80");
}

}  // namespace

std::string Namer::unused(const std::string& stem) {
  std::string name = stem;
  for (int number = 2; !taken_.insert(lowered(name)).second; ++number)
    name = fmt::format("{}{}{}", stem, stem.ends_with('_') ? "" : "_", number);
  return name;
}

const std::string& Namer::add(Known known, std::string stem) {
  const bool is_anothers = std::ranges::any_of(known_, [&](const Known& other) {
    return equal_ignoring_case(other.name, stem) && other.label.domain != known.label.domain;
  });
  if (is_anothers && known.label.use == Use::part) {
    stem = stem_for(known.label.column) + "_" + stem;
  } else if (is_anothers && has_name({"id", "id_"}, stem) && !known.label.domain.table.empty()) {
    stem = stem_for(known.label.domain.table) + "_" + stem;
  }
  known.name = unused(stem);
  return known_.emplace_back(std::move(known)).name;
}

const Namer::Known* Namer::key_like(const sql::Value& value, const workload::Label& label) const {
  const Known* best = nullptr;
  for (const Known& known : known_) {
    if (known.origin != nullptr || known.value != canonical(value)) continue;
    const bool is_one_column = equal_ignoring_case(known.label.column, label.column);
    // Two references to one table are equal only by chance, and so are two tables' small numbers.
    if (is_one_column &&
        (known.label.domain == label.domain ||
         (value.kind == sql::Value::Kind::string && !has_word(label.column, {"id"}))))
      return &known;
    if (best == nullptr && !label.refers && known.label.domain == label.domain) best = &known;
  }
  return best;
}

void Namer::learn_references(const std::vector<const PlannedStep*>& steps,
                             std::string_view preferred) {
  for (const bool is_preferred : {true, false}) {
    for (const PlannedStep* step : steps) {
      for (const auto& [value, label] : step->literals) {
        if (label.refers && equal_ignoring_case(label.column, preferred) == is_preferred &&
            step->literals.size() < 100 && key_like(value, label) == nullptr)
          add({label, std::string(canonical(value)), nullptr}, stem_for(label.column));
      }
    }
  }
}

const std::string& Namer::name_of(const sql::Value& value, workload::Label label,
                                  const sql::Statement& tree, const PlannedStep* origin) {
  const auto takes_it = [&](const sql::Assignment& assignment) {
    return equal_ignoring_case(assignment.target.name, label.column) &&
           assignment.value.is(sql::Operator::minus) && assignment.value.operands[1].value == value;
  };
  // The floor of `n = n - 2 WHERE n >= 2` is that amount.
  if (label.use == Use::compared && std::ranges::any_of(tree.assignments, takes_it) &&
      value_in(sql::equalities_of(tree), label.column) == nullptr)
    label.use = Use::part;
  const bool is_the_new_value =
      label.use == Use::assigned && has(sql::where_columns_of(tree), lowered(label.column));
  if (label.is_of_its_column() && !is_the_new_value && value.known()) {
    if (const Known* key = key_like(value, label)) return key->name;
    if (label.use == Use::compared || label.refers)
      return add({label, std::string(canonical(value)), nullptr}, stem_for(label.column));
  }
  const std::string text = value.known() && tree.rows.size() < 2 ? std::string(canonical(value))
                                                                 : std::to_string(value.slot);
  const auto own = std::ranges::find_if(known_, [&](const Known& known) {
    return known.origin == origin && origin != nullptr && known.value == text &&
           known.label.use == label.use && known.label.column == label.column;
  });
  if (own != known_.end()) return own->name;
  std::string stem = (is_the_new_value ? "new_" : "") + stem_for(label.column);
  if (label.use == Use::part && (has_name(modelled_, label.column) ||
                                 std::ranges::any_of(tree.assignments, sql::is_relative)))
    stem = "amount";
  return add({std::move(label), text, origin}, std::move(stem));
}

std::map<int, std::string> Namer::names_in(const sql::Statement& tree, const PlannedStep* origin) {
  const auto labels = workload::labels_of(tree, catalog_);
  const std::set<const Expression*> fixed = fixed_in(tree);
  std::vector<const Expression*> literals;
  sql::walk(tree, {.expression = [&](const Expression& part) {
              if (part.is(Expression::Kind::literal) && part.value.slot >= 0)
                literals.push_back(&part);
            }});
  std::ranges::sort(literals, {}, [](const Expression* literal) { return literal->value.slot; });
  std::map<int, std::string> names;
  for (const Expression* literal : literals) {
    const auto found = labels.find(literal);
    const workload::Label label = found != labels.end() ? found->second : workload::Label();
    const bool is_the_codes_own =
        label.use == Use::part
            ? !has_name(modelled_, label.column)
            : label.column.empty() || (names_a_state(label.column) && !label.refers);
    const bool stays =
        fixed.contains(literal) ||
        (is_the_codes_own && (literal->value.text == "0" || literal->value.text == "1"));
    names[literal->value.slot] = stays ? "" : name_of(literal->value, label, tree, origin);
  }
  return names;
}

const std::string& Namer::name_of_variable(std::string_view variable) {
  const auto found = variables_.find(variable);
  return found != variables_.end() ? found->second
                                   : variables_[std::string(variable)] = unused(stem_for(variable));
}

NamedText Namer::name(std::string_view text, const PlannedStep* origin, bool is_cut) {
  const std::string shorter = abridged(text);
  const sql::Statement tree = sql::bind(sql::parse_statement(shorter, is_cut), catalog_).tree;
  const std::map<int, std::string> names = names_in(tree, origin);
  std::map<std::string, std::size_t> widths = widths_in(tree);
  Copier copier;
  int slot = 0;
  for (const Token& token : sql::tokenize_with_comments(shorter)) {
    const std::string_view before(shorter.data(), token.text.data());
    if (token.unclosed || token.is(";") || (!tree.whole() && is_damage(token))) break;
    // The grammar has taken a number that is not in the tree for one of its words.
    const auto name = is_a_literal(token) ? names.find(slot++) : names.end();
    const bool stays = name != names.end() ? name->second.empty()
                                           : !is_a_literal(token) ||
                                                 (tree.whole() && token.kind == TokenKind::number);
    if (token.kind == TokenKind::variable && !token.text.starts_with("@@")) {
      copier.add_parameter(token, "", name_of_variable(token.text),
                           std::max<std::size_t>(widths[std::string(token.text)], 1));
    } else if (!stays) {
      copier.add_parameter(token, before, name != names.end() ? name->second : unused("value"), 1);
    } else if (token.kind != TokenKind::comment || sql::is_hint(token) || token.text == and_more) {
      const std::string word = squeezed(token.text);
      copier.add(token, word, word);
    }
  }
  return std::move(copier.text);
}

}  // namespace unknot::remedy
