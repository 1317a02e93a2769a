#include "locking/planning/join.hpp"

#include <deque>

#include "sql/outline.hpp"

namespace unknot::locking {
namespace {

using sql::Expression;
using sql::Operator;
using Kind = Expression::Kind;

/// A table that is yet to be placed.
struct JoinMember {
  JoinStep step{};
  std::set<int> after{};  ///< The tables that have to be read before it.
  Conjuncts outer_on{};   ///< The ON of an outer join, which picks only its rows.
};

/// The subquery of `x IN (...)` or `EXISTS (...)`, if it is plain enough to become part of the
/// join.
const sql::Query* joinable_subquery(const Expression& condition) {
  if ((!condition.is(Operator::in) && !condition.calls("exists")) || condition.operands.empty() ||
      !condition.operands.back().is(Kind::subquery))
    return nullptr;
  const sql::Query& query = condition.operands.back().query.at(0);
  const bool plain = query.branches.empty() && query.with.empty() && !query.from.empty() &&
                     !query.items.empty() && !sql::aggregates(query) && !query.having &&
                     (!query.limit || condition.calls("exists"));
  return plain ? &query : nullptr;
}

Expression column_of(const sql::TableRef& table, const std::string& name) {
  return {.kind = Kind::column, .source = table.id, .name = name, .qualifier = table.label()};
}

void apply_hints(const sql::TableRef& table, const sql::Query& query, Wanted& wanted) {
  const auto allow = [&](const std::vector<std::string>& indexes) {
    append(wanted.only ? *wanted.only : wanted.only.emplace(), indexes);
  };
  for (const sql::IndexHint& hint : table.hints) {
    if (!hint.purpose.empty() && hint.purpose != "JOIN") continue;
    if (hint.verb == "IGNORE") {
      append(wanted.never, hint.indexes);
    } else {
      allow(hint.indexes);
    }
  }
  for (const auto& [name, arguments] : query.hints) {
    if (arguments.size() < 2 || !equal_ignoring_case(arguments[0], table.label())) continue;
    const std::vector<std::string> indexes(arguments.begin() + 1, arguments.end());
    if (has_name({"NO_INDEX", "NO_JOIN_INDEX"}, name)) append(wanted.never, indexes);
    if (has_name({"INDEX", "JOIN_INDEX", "INDEX_MERGE"}, name)) allow(indexes);
  }
}

/// Nothing for all of them.
std::optional<std::vector<std::string>> columns_read(const JoinStep& step,
                                                     const sql::Statement& statement) {
  const sql::TableRef& table = *step.table;
  const bool all =
      !step.in_subquery && std::ranges::any_of(step.query->items, [&](const auto& item) {
        return item.expression.is(Kind::star) &&
               (item.expression.qualifier.empty() || item.expression.source == table.id);
      });
  if (all || (step.query == &statement.query && sql::writes_to(statement, table)))
    return std::nullopt;
  std::vector<std::string> columns;
  sql::walk(statement, {.expression = [&](const Expression& name) {
              if (name.is(Kind::column) && name.source == table.id) add_once(columns, name.name);
            }});
  return columns;
}

class Joiner {
 public:
  Joiner(const sql::Query& query, const sql::Statement& statement, JoinRules rules, Known& known)
      : query_(query), statement_(statement), rules_(rules), known_(known) {}

  JoinOrder order() {
    add_query(query_, {});
    known_.learn_constants(conditions_);
    for (JoinMember& member : members_) {
      known_.unread.insert(member.step.table->id);
      member.step.wanted.columns = columns_read(member.step, statement_);
      apply_hints(*member.step.table, *member.step.query, member.step.wanted);
    }
    const std::vector<JoinMember> all = members_;
    const Known at_the_start = known_;
    while (!members_.empty()) place_the_cheapest();
    if (all.size() > 1) add_the_other_order(all, at_the_start);
    return std::move(order_);
  }

 private:
  void add_query(const sql::Query& query, const std::set<int>& after) {
    const Conjuncts where = sql::conjuncts_of(query.where);
    add_tables(query.from, query, where, after);
    for (const Expression* condition : where) add_condition(*condition);
  }

  void add_condition(const Expression& condition) {
    const sql::Query* subquery = joinable_subquery(condition);
    if (subquery == nullptr) {
      conditions_.push_back(&condition);
      order_.conditions.push_back(&condition);
      return;
    }
    if (condition.is(Operator::in)) {
      Expression selected{.kind = Kind::row};
      for (const sql::SelectItem& item : subquery->items)
        selected.operands.push_back(item.expression);
      add_equality(condition.operands[0],
                   selected.operands.size() == 1 ? selected.operands[0] : selected);
    }
    add_query(*subquery, rules_.semijoins ? std::set<int>() : ids_from(0));
  }

  void add_equality(const Expression& a, const Expression& b) {
    conditions_.push_back(&made_.emplace_back(sql::operation(Operator::equal, {a, b})));
  }

  [[nodiscard]] std::set<int> ids_from(std::size_t first) const {
    std::set<int> ids;
    for (const JoinMember& member : std::span(members_).subspan(first))
      ids.insert(member.step.table->id);
    return ids;
  }

  void add_tables(const std::vector<sql::TableRef>& from, const sql::Query& query,
                  const Conjuncts& where, const std::set<int>& after) {
    const std::size_t first = members_.size();
    for (const sql::TableRef& table : from) {
      const std::size_t own = members_.size();
      const std::set<int> earlier = ids_from(first);
      add_tables(table.nested, query, where, after);
      if (table.nested.empty()) members_.push_back({{&table, &query, &query != &query_}, after});
      const std::span left = std::span(members_).first(own).subspan(first);
      const std::span right = std::span(members_).subspan(own);
      const Conjuncts on = join_conditions(table, left);
      append(order_.conditions, sql::conjuncts_of(table.on));
      if (table.join == sql::Join::left && !rejects_nulls(right, where)) {
        follow(right, earlier, on);
      } else if (table.join == sql::Join::right && !rejects_nulls(left, where)) {
        follow(left, ids_from(own), on);
      } else {
        append(conditions_, on);
      }
      if (table.join == sql::Join::straight || query.straight_join || table.lateral)
        follow(right, earlier, {});
    }
  }

  static void follow(std::span<JoinMember> members, const std::set<int>& leaders,
                     const Conjuncts& on) {
    for (JoinMember& member : members) {
      member.after.insert(leaders.begin(), leaders.end());
      append(member.outer_on, on);
    }
  }

  /// A WHERE that no row of NULLs can pass makes an outer join an inner one.
  static bool rejects_nulls(std::span<const JoinMember> members, const Conjuncts& where) {
    return std::ranges::any_of(members, [&](const JoinMember& member) {
      return std::ranges::all_of(
          ranges_for(*member.step.table, where, {}), [](const KeyRange& range) {
            return !range.empty() && range[0].values[0].kind != sql::Value::Kind::null;
          });
    });
  }

  /// ON, USING and NATURAL alike.
  Conjuncts join_conditions(const sql::TableRef& table, std::span<const JoinMember> left) {
    Conjuncts conditions = sql::conjuncts_of(table.on);
    std::vector<std::string> shared = table.using_columns;
    if (table.natural && table.definition != nullptr) {
      for (const Column& column : table.definition->columns) shared.push_back(column.name);
    }
    for (const std::string& name : shared) {
      const auto other = std::ranges::find_if(left, [&](const JoinMember& member) {
        const Table* definition = member.step.table->definition;
        return definition == nullptr || definition->column(name) != nullptr;
      });
      if (other == left.end()) continue;
      conditions.push_back(&made_.emplace_back(sql::operation(
          Operator::equal, {column_of(table, name), column_of(*other->step.table, name)})));
    }
    return conditions;
  }

  /// Only the first table can give the order, and stop at a LIMIT.
  void ask_for_order(JoinStep& step) const {
    std::vector<std::string> columns;
    for (const auto& [expression, descending] : query_.order_by) {
      if (expression.is(Kind::column) && expression.source == step.table->id &&
          descending == query_.order_by[0].descending)
        columns.push_back(expression.name);
    }
    const bool sortable = order_.steps.empty() && columns.size() == query_.order_by.size();
    step.wanted.order = sortable ? columns : std::vector<std::string>();
    step.wanted.limited =
        sortable && (query_.limit || rules_.wants_one_row) && !sql::aggregates(query_);
  }

  /// Returns its cost.
  double try_next(JoinMember& member, const Known& known) const {
    JoinStep& step = member.step;
    Conjuncts conditions = conditions_;
    append(conditions, member.outer_on);
    step.wanted.filter = ranges_for(*step.table, conditions, known);
    ask_for_order(step);
    if (!step.table->is_table()) return 0;
    if (step.table->definition == nullptr) return step.wanted.filter == every_key ? 2000 : 10;
    step.paths = paths_for(*step.table->definition, step.wanted);
    return step.paths[0].rows;
  }

  void place_the_cheapest() {
    auto best = members_.begin();
    std::optional<double> least;
    for (auto member = members_.begin(); member != members_.end(); ++member) {
      const double cost = try_next(*member, known_);
      const bool free = std::ranges::none_of(member->after,
                                             [this](int id) { return known_.unread.contains(id); });
      if (!free || (least && cost >= *least)) continue;
      best = member;
      least = cost;
    }
    JoinStep& step = order_.steps.emplace_back(std::move(best->step));
    members_.erase(best);
    known_.unread.erase(step.table->id);
    step.descending = !step.wanted.order.empty() && query_.order_by[0].descending;
  }

  /// The first two tables may change places if the second narrows the rows down about as well. It
  /// does if the first is searched by the join's own columns, whose bounds hold for both.
  void add_the_other_order(const std::vector<JoinMember>& all, Known known) {
    JoinStep& first = order_.steps[0];
    JoinStep& second = order_.steps[1];
    if (first.paths.empty() || second.paths.empty() ||
        first.paths[0].searches[0].search == Search::unique)
      return;
    const auto member_for = [&](const JoinStep& step) {
      return *std::ranges::find(all, step.table,
                                [](const JoinMember& one) { return one.step.table; });
    };
    JoinMember leader = member_for(second);
    JoinMember follower = member_for(first);
    if (!leader.after.empty()) return;
    const bool is_rival = try_next(leader, known) <= rival_factor * first.paths[0].rows;
    known.unread.erase(second.table->id);
    try_next(follower, known);
    const auto add = [](JoinStep& step, Path path) {
      const IndexSearch& usual = step.paths[0].searches[0];
      if (path.searches[0].index == usual.index && path.searches[0].search == usual.search) return;
      path.likelihood = Likelihood::possible;
      path.reordered = true;
      step.paths.push_back(std::move(path));
    };
    if (is_rival) add(second, leader.step.paths[0]);
    if (is_rival || follower.step.paths[0].searches[0].index == first.paths[0].searches[0].index)
      add(first, follower.step.paths[0]);
  }

  const sql::Query& query_;
  const sql::Statement& statement_;
  JoinRules rules_;
  Known& known_;
  std::vector<JoinMember> members_;
  Conjuncts conditions_;         ///< Those that every row of the result meets.
  std::deque<Expression> made_;  ///< Those that the text only implies.
  JoinOrder order_;
};

}  // namespace

JoinOrder order_join(const sql::Query& query, const sql::Statement& statement, JoinRules rules,
                     Known& known) {
  return Joiner(query, statement, rules, known).order();
}

}  // namespace unknot::locking
