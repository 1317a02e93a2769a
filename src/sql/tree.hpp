#pragma once

// A statement's syntax tree. Parentheses and spelling are gone; what it means is kept.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "model/schema.hpp"
#include "model/server.hpp"
#include "sql/value.hpp"

namespace unknot::sql {

struct Query;
struct Program;

/// Its members are defined in tree.cpp, since Query is not complete here.
struct Subquery : std::vector<Query> {
  Subquery();
  Subquery(Query query);
  Subquery(const Subquery& other);
  Subquery(Subquery&& other) noexcept;
  Subquery& operator=(const Subquery& other);
  Subquery& operator=(Subquery&& other) noexcept;
  ~Subquery();
};

/// `a NOT IN (1)`, `a IS NOT NULL` and the like are a `not_` around the plain operator.
enum class Operator : std::uint8_t {
  none,
  assign,
  or_,  // These two take any number of operands.
  and_,
  xor_,
  not_,
  equal,
  null_safe_equal,
  not_equal,
  less,
  less_or_equal,
  greater,
  greater_or_equal,
  is,
  in,  // The left side, and then the list or one subquery.
  between,
  like,
  regexp,
  sounds_like,
  member_of,
  bit_or,
  bit_and,
  shift_left,
  shift_right,
  plus,
  minus,
  times,
  divide,
  div,
  modulo,
  bit_xor,
  negate,
  bit_not,
  binary,
  collate,
  json_extract,
  json_unquote,
};

struct Expression {
  enum class Kind : std::uint8_t {
    missing,  ///< The text ended before it.
    literal,
    column,
    star,
    variable,
    keyword,  ///< Printed as it is: DEFAULT, CURRENT_DATE, a type, a unit of time.
    operation,
    call,    ///< EXISTS, ANY and ALL too.
    phrase,  ///< Keywords and expressions in a row: CASE, INTERVAL, `x AS CHAR`.
    row,
    subquery,
  };

  Kind kind = Kind::missing;
  Operator op = Operator::none;
  int source = -1;  ///< For a column, the `id` of its table, once it is bound.
  std::string name{};
  std::string qualifier{};  ///< A column's table, or a stored function's database.
  Value value{};
  std::vector<Expression> operands{};
  Subquery query{};                  ///< Empty unless it is one.
  const Program* routine = nullptr;  ///< For the call of a stored one, once it is bound.

  [[nodiscard]] bool is(Kind other) const { return kind == other; }
  [[nodiscard]] bool is(Operator other) const { return op == other; }
  [[nodiscard]] bool calls(std::string_view function) const {
    return kind == Kind::call && qualifier.empty() && equal_ignoring_case(name, function);
  }
  bool operator==(const Expression&) const;
};

Expression literal(Value value);
Expression column(std::string name);
Expression variable(std::string name);
Expression keyword(std::string text);
Expression operation(Operator op, std::vector<Expression> operands);

/// `a = 1 AND b IS NULL`; nothing for an empty row.
std::optional<Expression> condition_for(const Row& row);

/// Adds `more` to a WHERE clause.
void add_condition(std::optional<Expression>& where, Expression more);

/// USE, FORCE or IGNORE INDEX.
struct IndexHint {
  std::string verb{};
  std::string purpose{};  ///< "JOIN", "ORDER BY", "GROUP BY" or empty.
  std::vector<std::string> indexes{};

  bool operator==(const IndexHint&) const = default;
};

/// One of those optimiser hints, in `/*+ */`, that bear on the index or the order of a join.
struct OptimizerHint {
  std::string name{};
  std::vector<std::string> arguments{};

  bool operator==(const OptimizerHint&) const = default;
};

enum class Join : std::uint8_t { comma, inner, left, right, straight };

/// One item of a FROM clause, and how it is joined to those before it.
struct TableRef {
  std::string schema{};
  std::string name{};  ///< Empty for a derived table and for a join in parentheses.
  std::string alias{};
  std::vector<std::string> partitions{};
  std::vector<IndexHint> hints{};
  Subquery query{};  ///< Of a derived table.
  std::vector<std::string> column_aliases{};
  bool lateral = false;
  std::vector<TableRef> nested{};
  std::optional<Expression> function{};  ///< JSON_TABLE

  Join join = Join::comma;
  bool natural = false;
  std::optional<Expression> on{};
  std::vector<std::string> using_columns{};

  bool is_common_table = false;  ///< It names a query of a WITH clause.
  bool is_created = false;       ///< By this very CREATE TABLE ... SELECT.
  int id = -1;                   ///< These two are set when it is bound.
  const Table* definition = nullptr;

  [[nodiscard]] bool is_table() const { return !name.empty() && !is_common_table && !is_created; }
  [[nodiscard]] const std::string& label() const { return alias.empty() ? name : alias; }
  bool operator==(const TableRef&) const;
};

struct SelectItem {
  Expression expression{};
  std::string alias{};

  bool operator==(const SelectItem&) const = default;
};

struct Ordering {
  Expression expression{};
  bool descending = false;

  bool operator==(const Ordering&) const = default;
};

enum class ReadLock : std::uint8_t { none, shared, exclusive };
enum class Waiting : std::uint8_t { waits, nowait, skip_locked };

struct LockingClause {
  ReadLock mode = ReadLock::exclusive;
  std::vector<std::string> of{};
  Waiting waiting = Waiting::waits;

  bool operator==(const LockingClause&) const = default;
};

/// One SELECT, or several `branches` under UNION, EXCEPT and INTERSECT.
struct Query {
  std::vector<TableRef> with{};  ///< Each is an alias and a query.
  bool recursive = false;
  std::vector<Query> branches{};
  std::string combinator{};  ///< Before this branch: "UNION ALL".

  std::vector<OptimizerHint> hints{};
  bool distinct = false;
  bool straight_join = false;
  std::vector<SelectItem> items{};
  std::vector<std::string> into{};
  std::vector<TableRef> from{};
  std::optional<Expression> where{};
  std::vector<Ordering> group_by{};
  bool rollup = false;
  std::optional<Expression> having{};
  std::vector<SelectItem> windows{};
  std::vector<Ordering> order_by{};
  std::optional<Expression> limit{};
  std::optional<Expression> offset{};
  std::vector<LockingClause> locking{};

  bool operator==(const Query&) const;
};

struct Assignment {
  Expression target{};  ///< A column or, after SET, a variable.
  Expression value{};

  [[nodiscard]] std::string column() const { return lowered(target.name); }
  bool operator==(const Assignment&) const = default;
};

enum class Verb : std::uint8_t { select, insert, replace, update, remove, other };

/// "SELECT", "DELETE", ...
std::string_view name_of(Verb verb);

/// What a statement is, if it is none of those.
enum class Command : std::uint8_t {
  none,
  begin,
  commit,
  rollback,
  savepoint,  ///< Its release, and a rollback to it, too. All keep their locks.
  set,        ///< DO too, which assigns to nothing.
  call,       ///< Its one assignment has the call for a value.
  ddl,        ///< Or anything else that commits what came before.
  harmless,   ///< SHOW, USE, EXPLAIN, ...
  opaque,     ///< LOAD DATA, EXECUTE, ...: the text does not say what it locks.
};

struct Statement {
  Verb verb = Verb::other;
  Command command = Command::none;

  /// A SELECT; the tables, WHERE, ORDER BY and LIMIT of an UPDATE or DELETE; an INSERT's source.
  Query query{};
  std::vector<Assignment> assignments{};  ///< Of SET, or of ON DUPLICATE KEY UPDATE.
  std::vector<std::string> deleted{};     ///< The targets of a multi-table DELETE.
  bool ignores = false;
  std::vector<SelectItem> returning{};

  TableRef into{};  ///< Of an INSERT. Its aliases are those of the new row.
  std::vector<std::string> columns{};
  std::vector<std::vector<Expression>> rows{};
  bool from_select = false;
  bool upsert = false;  ///< ON DUPLICATE KEY UPDATE, or REPLACE.
  std::string
      creation{};  ///< CREATE TABLE ... SELECT is an INSERT. This is its text up to the query.

  std::optional<bool> autocommit{};
  std::optional<bool> ansi_quotes{};
  std::optional<Isolation> isolation{};
  bool next_transaction_only = false;   ///< Of that level.
  bool restores_autocommit = false;     ///< It sets that from a variable.
  std::optional<bool> chains{};         ///< COMMIT or ROLLBACK AND [NO] CHAIN
  std::optional<bool> always_chains{};  ///< SET completion_type
  std::optional<bool> locks_tables{};   ///< LOCK TABLES, or UNLOCK TABLES.
  std::string database{};               ///< Of USE.
  bool undoes = false;                  ///< ROLLBACK TO SAVEPOINT

  bool cut = false;           ///< The text ends before the statement does.
  bool past_a_limit = false;  ///< The problem is its nesting, or the number of its values.
  std::string problem{};      ///< Why it could not be read to its end. It quotes no value.

  [[nodiscard]] bool whole() const { return !cut && problem.empty(); }
  [[nodiscard]] bool inserts() const { return verb == Verb::insert || verb == Verb::replace; }
  [[nodiscard]] bool writes() const { return verb != Verb::select && verb != Verb::other; }

  bool operator==(const Statement&) const = default;
};

/// A step of the body of a trigger, a function or a procedure.
struct BodyStep {
  enum class Kind : std::uint8_t {
    statement,
    block,    ///< BEGIN ... END: one branch.
    choice,   ///< IF or CASE
    loop,     ///< One branch, which is a turn.
    handler,  ///< One branch, which runs on an error.
    cursor,   ///< Its `statement` is the query.
    declaration,
    exit,  ///< RETURN or SIGNAL
    jump,  ///< LEAVE or ITERATE
    other,
  };

  struct Branch {
    std::optional<Expression> condition{};
    std::vector<BodyStep> steps{};
  };

  Kind kind = Kind::statement;
  std::string label{};  ///< Its own, or what LEAVE or OPEN names.
  std::string words{};  ///< All of it that is no tree, written afresh: "DECLARE a, b INT".
  std::vector<std::string> variables{};  ///< Those that it declares or fills.
  std::optional<Expression> value{};     ///< What is returned, a first value, or what ends a loop.
  std::optional<Statement> statement{};
  std::vector<Branch> branches{};
};

/// What a walk calls, where it is set, each time before the parts of what it is given.
template <typename ExpressionNode, typename TableNode, typename QueryNode>
struct BasicVisitor {
  std::function<void(ExpressionNode&)> expression{};
  std::function<void(TableNode&)> table{};
  std::function<void(QueryNode&)> query{};
};
using Visitor = BasicVisitor<const Expression, const TableRef, const Query>;
using Rewriter = BasicVisitor<Expression, TableRef, Query>;

/// Through subqueries too, in the order of the text but for an INSERT's target, which is first.
void walk(const Statement& statement, const Visitor& visitor);
void walk(const Expression& expression, const Visitor& visitor);
void rewrite(Statement& statement, const Rewriter& rewriter);
void rewrite(Expression& expression, const Rewriter& rewriter);

/// `step`, and each step inside it.
void for_each_step(const BodyStep& step, const std::function<void(const BodyStep&)>& visit);

/// Each statement in `step`. An expression that stands by itself is given as a DO.
void rewrite_statements(BodyStep& step, const std::function<void(Statement&)>& change);

/// `DO expression`
Statement evaluation_of(Expression expression);

/// The parts of a condition that must all hold.
std::vector<const Expression*> conjuncts_of(const std::optional<Expression>& condition);

/// The items of a FROM clause, with those of joins in parentheses in their places.
std::vector<const TableRef*> flattened(const std::vector<TableRef>& from);

}  // namespace unknot::sql
