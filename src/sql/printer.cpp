#include "sql/printer.hpp"

#include "sql/operators.hpp"

namespace unknot::sql {
namespace {

using Kind = Expression::Kind;

/// The operator that has a spelling of its own with NOT, if `expression` is its negation.
const Expression* negated_predicate(const Expression& expression) {
  using enum Operator;
  if (!expression.is(not_)) return nullptr;
  const Expression& inner = expression.operands[0];
  return has(std::array{is, in, between, like, regexp}, inner.op) ? &inner : nullptr;
}

int precedence_of(const Expression& expression) {
  if (const Expression* inner = negated_predicate(expression)) return precedence_of(*inner);
  if (expression.is(Kind::operation)) return spelling_of(expression.op).precedence;
  const bool is_signed =
      expression.value.kind == Value::Kind::number && expression.value.text.starts_with('-');
  return is_signed ? precedence::unary : precedence::atom;
}

std::string clause(std::string_view opening, const std::string& text) {
  return text.empty() ? text : concat({opening, text});
}

std::string in_parentheses(const std::string& text) {
  return concat({"(", text, ")"});
}

class Printer {
 public:
  explicit Printer(Quoting quoting) : quoting_(quoting) {}

  [[nodiscard]] std::string print(const Expression& node) const {
    switch (node.kind) {
      case Kind::missing: break;
      case Kind::literal: return to_sql(node.value);
      case Kind::column: return qualifier(node.qualifier) + print(node.name);
      case Kind::star: return qualifier(node.qualifier) + "*";
      case Kind::variable:
      case Kind::keyword: return node.name;
      case Kind::operation: return print_operation(node);
      case Kind::call: return print_call(node);
      case Kind::phrase: return list(node.operands, " ");
      case Kind::row: return in_parentheses(list(node.operands));
      case Kind::subquery: return in_parentheses(print(node.query[0]));
    }
    return "...";
  }

  [[nodiscard]] std::string print(const Statement& statement) const {
    const Query& query = statement.query;
    if (!statement.creation.empty()) return concat({statement.creation, " ", print(query)});
    const std::string verb =
        concat({name_of(statement.verb), statement.from_select ? "" : hints_of(query),
                statement.ignores ? " IGNORE " : " "});
    const std::string returning = clause(" RETURNING ", list(statement.returning));
    const std::string rest = optional(" WHERE ", query.where) + order_and_limit(query) + returning;
    switch (statement.verb) {
      case Verb::select: return print(query);
      case Verb::insert:
      case Verb::replace: return verb + print_insert(statement) + returning;
      case Verb::update:
        return concat({with_clause(query), verb, from_clause(query.from), " SET ",
                       list(statement.assignments), rest});
      case Verb::remove:
        return concat({with_clause(query), verb, list(statement.deleted),
                       statement.deleted.empty() ? "FROM " : " FROM ", from_clause(query.from),
                       rest});
      case Verb::other: break;
    }
    const bool assigns =
        statement.assignments.empty() || !statement.assignments[0].target.is(Kind::missing);
    if (statement.command == Command::call) return clause("CALL ", list(statement.assignments));
    return clause(assigns ? "SET " : "DO ", list(statement.assignments));
  }

  [[nodiscard]] std::string print(const BodyStep& step) const {
    using enum BodyStep::Kind;
    if (step.statement) return print(*step.statement);
    std::string text = step.kind == block && !step.label.empty() ? print(step.label) + ": " : "";
    text += step.words + optional(step.kind == declaration ? " DEFAULT " : " ", step.value);
    if (step.kind == handler) return concat({text, " ", print(step.branches.at(0).steps.at(0))});
    for (const BodyStep::Branch& branch : step.branches) {
      if (branch.condition) {
        text += concat({text.empty() ? "IF " : "ELSEIF ", print(*branch.condition), " THEN "});
      } else {
        text += step.kind == block ? "BEGIN " : "ELSE ";
      }
      for (const BodyStep& inner : branch.steps) text += print(inner) + "; ";
    }
    if (step.branches.empty()) return text;
    return text + (step.kind == block ? "END" : "END IF");
  }

 private:
  template <typename Items>
  [[nodiscard]] std::string list(const Items& items, std::string_view separator = ", ") const {
    std::string text;
    for (const auto& item : items) text.append(text.empty() ? "" : separator).append(print(item));
    return text;
  }

  [[nodiscard]] std::string optional(std::string_view opening,
                                     const std::optional<Expression>& node) const {
    return node ? concat({opening, print(*node)}) : "";
  }

  [[nodiscard]] std::string print(const std::string& name) const {
    return quoting_ == Quoting::always ? quote_name(name) : readable_name(name);
  }

  [[nodiscard]] std::string qualifier(const std::string& name) const {
    return name.empty() ? "" : print(name) + ".";
  }

  [[nodiscard]] std::string names(std::string_view opening,
                                  const std::vector<std::string>& all) const {
    return all.empty() ? "" : concat({opening, "(", list(all), ")"});
  }

  [[nodiscard]] std::string operand(const Expression& node, int least_precedence) const {
    return precedence_of(node) < least_precedence ? in_parentheses(print(node)) : print(node);
  }

  [[nodiscard]] std::string print_operation(const Expression& node) const {
    if (const Expression* inner = negated_predicate(node)) return print_predicate(*inner, "NOT ");
    const Spelling& spelling = spelling_of(node.op);
    const int binding = spelling.precedence;
    if (spelling.prefix) {
      return concat({spelling.text, spelling.text.size() > 1 ? " " : "",
                     operand(node.operands[0], precedence::atom)});
    }
    if (binding == precedence::comparison || binding == precedence::predicate)
      return print_predicate(node, "");
    const std::string between = node.op >= Operator::json_extract
                                    ? std::string(spelling.text)
                                    : concat({" ", spelling.text, " "});
    std::string text = operand(node.operands[0], binding);
    for (const Expression& right : std::span(node.operands).subspan(1))
      text += between + operand(right, binding + 1);
    return text;
  }

  [[nodiscard]] std::string print_predicate(const Expression& node, std::string_view no) const {
    const auto side = [&](std::size_t at) {
      return operand(node.operands.at(at), node.is(Operator::like) && at > 0
                                               ? precedence::unary
                                               : precedence::arithmetic);
    };
    const std::string opening = concat({side(0), " ", no, spelling_of(node.op).text, " "});
    const std::span rest = std::span(node.operands).subspan(1);
    switch (node.op) {
      case Operator::is: return concat({side(0), " IS ", no, side(1)});
      case Operator::in:
        return opening + (rest.size() == 1 && rest[0].is(Kind::subquery)
                              ? side(1)
                              : in_parentheses(list(rest)));
      case Operator::between: return concat({opening, side(1), " AND ", side(2)});
      case Operator::sounds_like: return concat({opening, "LIKE ", side(1)});
      case Operator::member_of: return concat({opening, "OF (", print(rest[0]), ")"});
      default: return concat({opening, side(1), rest.size() > 1 ? " ESCAPE " + side(2) : ""});
    }
  }

  /// A backtick, or a space before the parenthesis, would make a built-in function a stored one.
  [[nodiscard]] std::string print_call(const Expression& node) const {
    const bool plain = std::ranges::all_of(node.name, is_word_character);
    const std::string name =
        qualifier(node.qualifier) + (plain ? node.name : quote_name(node.name));
    const bool takes_a_query =
        node.calls("exists") || node.calls("any") || node.calls("some") || node.calls("all");
    return takes_a_query ? concat({name, " ", list(node.operands)})
                         : concat({name, "(", list(node.operands), ")"});
  }

  [[nodiscard]] std::string print(const SelectItem& item) const {
    return print(item.expression) + (item.alias.empty() ? "" : " AS " + print(item.alias));
  }

  [[nodiscard]] std::string print(const Ordering& item) const {
    return print(item.expression) + (item.descending ? " DESC" : "");
  }

  [[nodiscard]] std::string print(const Assignment& assignment) const {
    if (assignment.target.is(Kind::missing)) return print(assignment.value);
    return concat({print(assignment.target), " = ", print(assignment.value)});
  }

  [[nodiscard]] std::string print(const std::vector<Expression>& row) const {
    return in_parentheses(list(row));
  }

  [[nodiscard]] std::string print(const IndexHint& hint) const {
    return concat(
        {hint.verb, " INDEX", clause(" FOR ", hint.purpose), " (", list(hint.indexes), ")"});
  }

  /// LOCK IN SHARE MODE is the spelling that every server takes.
  [[nodiscard]] std::string print(const LockingClause& locking) const {
    constexpr std::array waiting{"", " NOWAIT", " SKIP LOCKED"};
    if (locking == LockingClause{ReadLock::shared}) return "LOCK IN SHARE MODE";
    return concat({locking.mode == ReadLock::shared ? "FOR SHARE" : "FOR UPDATE",
                   clause(" OF ", list(locking.of)),
                   waiting.at(static_cast<std::size_t>(locking.waiting))});
  }

  [[nodiscard]] std::string table_name(const TableRef& table) const {
    return qualifier(table.schema) + print(table.name) + names(" PARTITION ", table.partitions);
  }

  [[nodiscard]] std::string factor(const TableRef& table) const {
    if (!table.nested.empty()) return in_parentheses(from_clause(table.nested));
    const std::string alias = table.alias.empty() ? "" : " " + print(table.alias);
    if (table.function) return print(*table.function) + alias;
    if (table.query.empty()) return table_name(table) + alias + clause(" ", list(table.hints, " "));
    return concat({table.lateral ? "LATERAL (" : "(", print(table.query[0]), ")", alias,
                   names(" ", table.column_aliases)});
  }

  [[nodiscard]] std::string from_clause(const std::vector<TableRef>& tables) const {
    constexpr std::array joins{", ", " JOIN ", " LEFT JOIN ", " RIGHT JOIN ", " STRAIGHT_JOIN "};
    std::string text;
    for (const TableRef& table : tables) {
      if (table.natural) text += " NATURAL";
      if (!text.empty()) text += joins.at(static_cast<std::size_t>(table.join));
      text += factor(table) + optional(" ON ", table.on) + names(" USING ", table.using_columns);
    }
    return text;
  }

  [[nodiscard]] std::string with_clause(const Query& query) const {
    std::vector<std::string> tables;
    tables.reserve(query.with.size());
    for (const TableRef& table : query.with) {
      tables.push_back(concat({print(table.alias), names(" ", table.column_aliases), " AS (",
                               print(table.query.at(0)), ")"}));
    }
    if (tables.empty()) return "";
    return concat({query.recursive ? "WITH RECURSIVE " : "WITH ", join(tables, ", "), " "});
  }

  static std::string hints_of(const Query& query) {
    std::string text;
    for (const auto& [name, arguments] : query.hints) {
      std::string inside = join(arguments, ", ");
      // A hint on indexes starts with their table, and no comma follows that.
      if (!name.starts_with("JOIN_") || name == "JOIN_INDEX") {
        if (arguments.size() > 1) inside.erase(arguments[0].size(), 1);
      }
      text += concat({name, "(", inside, ") "});
    }
    return text.empty() ? text : concat({" /*+ ", text, "*/"});
  }

  [[nodiscard]] std::string order_and_limit(const Query& query) const {
    const bool only_offset = query.offset && !query.limit;
    return concat({clause(" ORDER BY ", list(query.order_by)), optional(" LIMIT ", query.limit),
                   optional(" OFFSET ", query.offset), only_offset ? " ROWS" : ""});
  }

  [[nodiscard]] std::string print_branches(const Query& query) const {
    std::string text;
    for (const Query& branch : query.branches) {
      // A recursive query may have no parentheses on MySQL.
      const bool bare = query.branches.size() > 1 && branch.branches.empty() &&
                        branch.with.empty() && branch.order_by.empty() && !branch.limit &&
                        branch.locking.empty();
      if (!text.empty()) text += concat({" ", branch.combinator, " "});
      text += bare ? print(branch) : in_parentheses(print(branch));
    }
    return text;
  }

  [[nodiscard]] std::string print(const Query& query) const {
    const std::string into = clause(" INTO ", join(query.into, ", "));
    const std::string ending = order_and_limit(query) + clause(" ", list(query.locking, " "));
    if (!query.branches.empty()) return with_clause(query) + print_branches(query) + ending + into;
    std::vector<std::string> windows;
    windows.reserve(query.windows.size());
    for (const SelectItem& window : query.windows)
      windows.push_back(concat({print(window.alias), " AS ", print(window.expression)}));
    return concat({with_clause(query), "SELECT", hints_of(query), query.distinct ? " DISTINCT" : "",
                   query.straight_join ? " STRAIGHT_JOIN " : " ", list(query.items), into,
                   clause(" FROM ", from_clause(query.from)),
                   query.from.empty() && query.where ? " FROM DUAL" : "",
                   optional(" WHERE ", query.where), clause(" GROUP BY ", list(query.group_by)),
                   query.rollup ? " WITH ROLLUP" : "", optional(" HAVING ", query.having),
                   clause(" WINDOW ", join(windows, ", ")), ending});
  }

  [[nodiscard]] std::string print_insert(const Statement& insert) const {
    return concat({"INTO ", table_name(insert.into), names(" ", insert.columns), " ",
                   insert.from_select ? print(insert.query) : "VALUES " + list(insert.rows),
                   insert.into.alias.empty() ? "" : " AS " + print(insert.into.alias),
                   names(" ", insert.into.column_aliases),
                   clause(" ON DUPLICATE KEY UPDATE ", list(insert.assignments))});
  }

  Quoting quoting_;
};

}  // namespace

std::string to_sql(const Expression& expression, Quoting quoting) {
  return Printer(quoting).print(expression);
}

std::string to_sql(const Statement& statement, Quoting quoting) {
  return Printer(quoting).print(statement);
}

std::string to_sql(const BodyStep& step, Quoting quoting) {
  return Printer(quoting).print(step);
}

}  // namespace unknot::sql
