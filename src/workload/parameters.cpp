#include "workload/parameters.hpp"

#include <fmt/core.h>

#include <map>
#include <ranges>
#include <set>

#include "sql/outline.hpp"

namespace unknot::workload {
namespace {

using Use = Label::Use;

/// One literal of the form, in all its runs.
struct Hole {
  std::size_t statement = 0;
  Label label{};
  Values values{};

  [[nodiscard]] std::size_t distinct() const {
    return std::set<std::string_view>(values.begin(), values.end()).size();
  }
};

std::vector<Hole> holes_in(const std::vector<FormStatement>& statements,
                           const std::vector<Values>& runs) {
  std::vector<Hole> holes;
  for (std::size_t i = 0; i < statements.size(); ++i) {
    const std::size_t first = holes.size();
    holes.resize(first + statements[i].pieces.size() - 1, {i});
    const sql::Bound& bound = statements[i].plan->statement;
    for (const auto& [literal, label] : labels_of(bound.tree, bound.catalog)) {
      const std::size_t slot = first + static_cast<std::size_t>(literal->value.slot);
      if (literal->value.slot >= 0 && slot < holes.size()) holes[slot].label = label;
    }
  }
  for (const Values& run : runs) {
    for (std::size_t i = 0; i < holes.size(); ++i) holes[i].values.push_back(run[i]);
  }
  return holes;
}

/// Two that have always been equal are one if that cannot be chance: they changed together, they
/// are keys of one table, or the value is a long one.
bool is_one_value(const Hole& a, const Hole& b) {
  const std::size_t distinctive = a.values[0].starts_with('\'') ? 5 : 6;
  constexpr std::size_t few_runs = 2;
  return (a.values.size() > few_runs && a.distinct() > 1) || a.values[0].size() >= distinctive ||
         (a.label.is_of_its_column() && b.label.is_of_its_column() &&
          a.label.domain == b.label.domain);
}

bool is_a_key(const Label& label, const sql::Catalog& catalog) {
  const Table* table = catalog.table(label.domain.table);
  if (!label.is_of_its_column() || (names_a_state(label.column) && !label.refers)) return false;
  if (label.refers || table == nullptr) return label.refers || label.use == Use::compared;
  return std::ranges::any_of(table->indexes, [&](const Index& index) {
    return index.has_column(label.domain.column) && (index.unique || label.use == Use::compared);
  });
}

/// The columns that it gives, but for those that it searches by.
std::vector<std::string> news_from(const sql::Statement& select) {
  std::vector<std::string> columns = sql::selected_columns_of(select);
  for (const sql::TableRef* table : sql::flattened(select.query.from)) {
    const bool has_a_star = std::ranges::any_of(select.query.items, [](const auto& item) {
      return item.expression.is(sql::Expression::Kind::star);
    });
    if (!has_a_star || table->definition == nullptr) continue;
    for (const Column& column : table->definition->columns) columns.push_back(lowered(column.name));
  }
  const sql::Row given = sql::equalities_of(select);
  std::erase_if(columns, [&](const std::string& name) { return value_in(given, name) != nullptr; });
  return columns;
}

/// Logs hold no results, so a read is one that selects the value's column, or whose own values
/// have always decided it.
class OriginFinder {
 public:
  OriginFinder(const Form& form, std::size_t number, const Hole& first)
      : form_(form), number_(number), label_(form.parameters[number].label), first_(first) {}

  void fill(Parameter& parameter) const {
    for (std::size_t i = 0; i < first_.statement; ++i) {
      const sql::Statement& earlier = form_.statements[i].plan->tree();
      if (earlier.verb == sql::Verb::select && is_read_by(i) && !is_a_repeat(i))
        parameter.reads.push_back(i);
      if (!generates(earlier, label_.domain) || form_.statements[i].example.met_duplicate ||
          has_generated_another(i))
        continue;
      // A server gives no number twice, but an upsert can tell that of the row which it has met.
      const bool is_new = first_.distinct() == first_.values.size() && !earlier.upsert;
      if (!is_new && !(earlier.upsert && is_decided_by(i))) continue;
      parameter.generator = i;
      parameter.is_new = is_new;
    }
  }

 private:
  [[nodiscard]] bool has_generated_another(std::size_t insert) const {
    return has(
        std::span(form_.parameters).first(number_) | std::views::transform(&Parameter::generator),
        std::optional(insert));
  }

  /// A read that is sent again tells of no new key, unless the code has put rows in meanwhile.
  [[nodiscard]] bool is_a_repeat(std::size_t position) const {
    const FormStatement& read = form_.statements[position];
    for (const FormStatement& earlier :
         std::span(form_.statements).first(position) | std::views::reverse) {
      if (earlier.plan->tree().inserts()) return false;
      if (earlier.pieces == read.pieces && earlier.parameters == read.parameters) return true;
    }
    return false;
  }

  [[nodiscard]] bool is_read_by(std::size_t position) const {
    const sql::Bound& select = form_.statements[position].plan->statement;
    if (may_read(select.tree, label_.domain, select.catalog)) return true;
    const std::vector<std::string> news = news_from(select.tree);
    const auto may_be_a_key = [](const std::string& column) {
      return has_word(column, {"id", "by", "no", "code", "key", "ref", "uuid", "owner", "parent"});
    };
    return (has_name(news, label_.column) && !equal_ignoring_case(label_.column, "id")) ||
           (std::ranges::any_of(news, may_be_a_key) && is_decided_by(position));
  }

  /// By all the keys of that statement together, and by no one of them.
  [[nodiscard]] bool is_decided_by(std::size_t position) const {
    constexpr std::size_t evidence = 4;
    std::vector<std::size_t> keys;
    for (const std::size_t key : form_.statements[position].parameters) {
      if (form_.parameters[key].picks_rows && !form_.parameters[key].is_constant)
        add_once(keys, key);
    }
    const auto is_enough = [&](std::size_t key) { return form_.determines({key}, number_); };
    return !keys.empty() && form_.determines(keys, number_, evidence) &&
           (keys.size() == 1 || std::ranges::none_of(keys, is_enough));
  }

  const Form& form_;
  std::size_t number_;
  const Label& label_;
  const Hole& first_;
};

/// The application has chosen it for a row that it puts in, and has not looked for that first.
bool is_a_new_key(const Hole& first, const Form& form) {
  const sql::Statement& insert = form.statements[first.statement].plan->tree();
  const Table* table = insert.into.definition;
  // Keys that come again and again are chosen to collide.
  constexpr std::size_t few = 6;
  return first.label.use == Use::inserted && !first.label.refers && !insert.upsert &&
         !insert.ignores && !form.statements[first.statement].example.met_duplicate &&
         table != nullptr && table->unique_key_within({first.label.column}) != nullptr &&
         (first.distinct() > few || 2 * first.distinct() > first.values.size());
}

/// `taken` has each name, with the last number that was put after it.
std::string name_for(const Label& label, std::map<std::string, int>& taken) {
  std::string stem = lowered(label.column);
  std::erase_if(stem, [](char c) { return !is_letter(c) && !is_digit(c) && c != '_'; });
  while (stem.ends_with('_')) stem.pop_back();
  if (stem.empty() || is_digit(stem[0])) stem = "value";
  if (label.use == Use::part) stem += "_change";
  const bool is_plain = std::ranges::all_of(
      label.domain.table, [](char c) { return is_letter(c) || is_digit(c) || c == '_'; });
  if (stem == "id" && is_plain && !label.domain.table.empty()) stem = label.domain.table + "_id";
  std::string name = stem;
  while (!taken.emplace(name, 1).second) name = fmt::format("{}_{}", stem, ++taken[stem]);
  return name;
}

}  // namespace

std::string FormStatement::with(const Values& values) const {
  std::string text = pieces[0];
  for (std::size_t i = 0; i < parameters.size(); ++i)
    text.append(values[parameters[i]]).append(pieces[i + 1]);
  return text;
}

bool Form::determines(const std::vector<std::size_t>& given, std::size_t other,
                      std::size_t evidence) const {
  std::map<std::vector<std::string_view>, std::string_view> seen;
  for (const Values& run : runs) {
    std::vector<std::string_view> key;
    key.reserve(given.size());
    for (const std::size_t parameter : given) key.emplace_back(run[parameter]);
    if (seen.try_emplace(std::move(key), run[other]).first->second != run[other]) return false;
  }
  return runs.size() - seen.size() >= evidence;
}

Form form_of(std::vector<FormStatement> statements, const std::vector<Values>& runs,
             std::size_t count) {
  constexpr std::size_t enough_runs = 8;
  const std::vector<Hole> holes = holes_in(statements, runs);
  Form form{.statements = std::move(statements), .runs = std::vector<Values>(runs.size())};
  std::vector<const Hole*> firsts;
  std::map<Values, std::vector<std::size_t>> equals;
  for (const Hole& hole : holes) {
    constexpr std::size_t max_alike = 100;
    std::vector<std::size_t>& others = equals[hole.values];
    if (others.size() > max_alike) others.pop_back();
    auto same = std::ranges::find_if(
        others, [&](std::size_t other) { return is_one_value(*firsts[other], hole); });
    if (same == others.end()) {
      same = others.insert(others.end(), firsts.size());
      firsts.push_back(&hole);
      form.parameters.push_back({.is_constant = count >= enough_runs && hole.distinct() == 1});
      for (std::size_t run = 0; run < runs.size(); ++run)
        form.runs[run].push_back(hole.values[run]);
    }
    FormStatement& statement = form.statements[hole.statement];
    statement.parameters.push_back(*same);
    Parameter& parameter = form.parameters[*same];
    const bool picks_rows = is_a_key(hole.label, statement.plan->statement.catalog);
    if ((picks_rows && !parameter.picks_rows) || parameter.label.use == Use::none ||
        (hole.label.is_of_its_column() && !parameter.label.is_of_its_column()))
      parameter.label = hole.label;
    parameter.picks_rows |= picks_rows;
  }
  std::map<std::string, int> names;
  for (std::size_t i = 0; i < firsts.size(); ++i) {
    Parameter& parameter = form.parameters[i];
    parameter.name = name_for(parameter.label, names);
    if (!parameter.picks_rows || parameter.is_constant) continue;
    OriginFinder(form, i, *firsts[i]).fill(parameter);
    parameter.is_new |= is_a_new_key(*firsts[i], form) && parameter.reads.empty();
  }
  return form;
}

}  // namespace unknot::workload
