#include "workload/parameters.hpp"

#include <fmt/core.h>

#include <map>
#include <set>

#include "sql/outline.hpp"
#include "workload/relations.hpp"

namespace unknot::workload {
namespace {

using sql::Expression;

/// One literal of the kind, in all its examples.
struct Hole {
  std::size_t statement = 0;
  std::string column{};  ///< That it is compared with or written to.
  Domain domain{};
  bool is_an_amount = false;  ///< It is part of a sum, and so no value of that column.
  std::vector<std::vector<std::string>> values{};  ///< By example, and then by turn or item.
};

/// Puts the literals of one statement into their holes.
class HoleFiller {
 public:
  HoleFiller(const SentStatement& sent, std::size_t example, const sql::Catalog& catalog,
             std::vector<Hole>& holes)
      : sent_(sent), example_(example), holes_(holes), labels_(labels_of(sent.tree, catalog)) {}

  void fill() {
    const sql::Statement& tree = sent_.tree;
    sql::walk(tree, {.expression = [this](const Expression& part) {
                for (std::size_t i = 2; part.is(sql::Operator::in) && i < part.operands.size(); ++i)
                  note_repeat(part.operands[i], part.operands[1]);
              }});
    for (std::size_t row = 1; row < tree.rows.size(); ++row) {
      for (std::size_t i = 0; i < std::min(tree.rows[row].size(), tree.rows[0].size()); ++i)
        note_repeat(tree.rows[row][i], tree.rows[0][i]);
    }
    sql::walk(tree, {.expression = [this](const Expression& part) { add(part); }});
  }

 private:
  static std::vector<const Expression*> literals_in(const Expression& expression) {
    std::vector<const Expression*> literals;
    sql::walk(expression, {.expression = [&](const Expression& part) {
                if (part.is(Expression::Kind::literal)) literals.push_back(&part);
              }});
    return literals;
  }

  void note_repeat(const Expression& item, const Expression& first) {
    const std::vector<const Expression*> models = literals_in(first);
    const std::vector<const Expression*> own = literals_in(item);
    for (std::size_t i = 0; i < own.size(); ++i)
      repeats_[own[i]] = i < models.size() ? models[i] : nullptr;
  }

  void add(const Expression& part) {
    if (!part.is(Expression::Kind::literal)) return;
    const auto repeat = repeats_.find(&part);
    if (repeat == repeats_.end()) numbers_.emplace(&part, numbers_.size());
    const auto number = numbers_.find(repeat == repeats_.end() ? &part : repeat->second);
    if (number == numbers_.end()) return;
    if (const Label& label = labels_[&part]; number->second == holes_.size())
      holes_.push_back(
          {sent_.position, lowered(label.column), label.domain, label.use == Label::Use::part});
    Hole& hole = holes_[number->second];
    hole.values.resize(example_ + 1);
    hole.values.back().emplace_back(sql::canonical(part.value));
  }

  const SentStatement& sent_;
  std::size_t example_;
  std::vector<Hole>& holes_;
  std::map<const Expression*, Label> labels_;
  std::map<const Expression*, const Expression*>
      repeats_;  ///< To the same in the list's first item.
  std::map<const Expression*, std::size_t> numbers_;
};

/// A value that is the same in each turn is one value.
void fold_values(Hole& hole) {
  for (std::vector<std::string>& values : hole.values) {
    if (std::ranges::count(values, values.empty() ? "" : values[0]) == std::ssize(values))
      values.resize(std::min<std::size_t>(values.size(), 1));
  }
}

bool varies(const Hole& hole) {
  return std::ranges::any_of(hole.values, [&](const std::vector<std::string>& values) {
    return values.size() > 1 || values != hole.values[0];
  });
}

/// Two that have always been equal are one if that cannot be chance: they changed together, they
/// are keys of one table, or the value is a long one.
bool is_one_value(const Hole& a, const Hole& b) {
  constexpr std::size_t distinctive = 6;
  if (a.values != b.values || a.values[0].empty() || a.values[0][0] == "NULL") return false;
  return varies(a) || a.values[0][0].size() >= distinctive ||
         (!a.column.empty() && a.domain == b.domain && !a.is_an_amount && !b.is_an_amount);
}

/// A server gives no number twice.
bool is_generated_by(const sql::Statement& insert, const Hole& hole) {
  const std::set<std::vector<std::string>> distinct(hole.values.begin(), hole.values.end());
  return generates(insert, hole.domain) && distinct.size() == hole.values.size();
}

/// `hole` is where it first occurs. Logs hold no results, so a read is one that selects its column;
/// and a value that three examples share is the code's own.
Parameter parameter_for(const Hole& hole, const Kind& kind) {
  Parameter parameter{.name = hole.column.empty() ? "value" : hole.column,
                      .varies = varies(hole),
                      .has_many = std::ranges::any_of(
                          hole.values, [](const auto& values) { return values.size() > 1; })};
  if (hole.is_an_amount || hole.column.empty() || (!parameter.varies && hole.values.size() > 2))
    return parameter;
  for (std::size_t i = hole.statement; i-- > 0;) {
    const sql::Statement& earlier = kind.statements[i].plan->tree();
    const bool is_generated = is_generated_by(earlier, hole);
    if (!is_generated &&
        !may_read(earlier, hole.domain, kind.statements[i].plan->statement.catalog))
      continue;
    parameter.origin = is_generated ? Parameter::Origin::generated : Parameter::Origin::read;
    parameter.statement = i;
    break;
  }
  return parameter;
}

}  // namespace

void find_parameters(Kind& kind, const std::vector<std::vector<SentStatement>>& examples) {
  std::vector<std::vector<Hole>> holes(kind.statements.size());
  for (std::size_t example = 0; example < examples.size(); ++example) {
    for (const SentStatement& sent : examples[example])
      HoleFiller(sent, example, kind.statements[sent.position].plan->statement.catalog,
                 holes[sent.position])
          .fill();
  }
  std::vector<const Hole*> firsts;
  std::map<std::string, int> namesakes;
  for (std::size_t i = 0; i < holes.size(); ++i) {
    for (Hole& hole : holes[i]) {
      fold_values(hole);
      const auto same = std::ranges::find_if(
          firsts, [&](const Hole* first) { return is_one_value(*first, hole); });
      kind.statements[i].parameters.push_back(static_cast<std::size_t>(same - firsts.begin()));
      if (same != firsts.end()) continue;
      firsts.push_back(&hole);
      std::string& name = kind.parameters.emplace_back(parameter_for(hole, kind)).name;
      while (++namesakes[name] > 1) name += fmt::format("_{}", namesakes[name]);
    }
  }
}

}  // namespace unknot::workload
