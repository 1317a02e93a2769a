#include "sql/operators.hpp"
#include "sql/parsing/grammar.hpp"

namespace unknot::sql {
namespace {

using Kind = Expression::Kind;

const Spelling* spelling_at(const Token& token, bool prefix) {
  const auto* const found = std::ranges::find_if(spellings, [&](const Spelling& spelling) {
    return spelling.prefix == prefix && token.is(spelling.text);
  });
  return found == spellings.end() ? nullptr : found;
}

Expression with_operand(Operator op, Expression operand) {
  Expression result = operation(op, {});
  result.operands.push_back(std::move(operand));
  return result;
}

/// `(a AND b) AND c` is one operation on three.
void add_operand(Expression& parent, Expression operand) {
  if (operand.is(parent.op) && (parent.is(Operator::and_) || parent.is(Operator::or_))) {
    append(parent.operands, std::move(operand.operands));
  } else {
    parent.operands.push_back(std::move(operand));
  }
}

Expression phrase(std::vector<Expression> parts) {
  if (parts.size() == 1) return std::move(parts[0]);
  return {.kind = Kind::phrase, .operands = std::move(parts)};
}

Expression keyword_of(const Token& token) {
  return keyword(raised(token.text));
}

bool is_unit(const Token& token) {
  static const Words transactions(
      "microsecond second minute hour day week month quarter year second_microsecond "
      "minute_microsecond minute_second hour_microsecond hour_second hour_minute day_microsecond "
      "day_second day_minute day_hour year_month sql_tsi_second sql_tsi_minute sql_tsi_hour "
      "sql_tsi_day sql_tsi_week sql_tsi_month sql_tsi_quarter sql_tsi_year date time datetime");
  return token.kind == TokenKind::word && transactions.has(token.text);
}

}  // namespace

Expression Grammar::expression_from(int least_precedence) {
  Level level(*this);
  Expression left = prefixed();
  for (;;) {
    const bool negated = peek().is("not");
    const Spelling* next = spelling_at(peek(negated ? 1 : 0), false);
    if (next == nullptr || next->precedence < least_precedence ||
        (negated && next->precedence != precedence::predicate))
      return left;
    // POSITION(a IN b), and the aliases `member` and `sounds`.
    const Token& following = peek(negated ? 2 : 1);
    if ((next->op == Operator::in && !following.is("(") && !following.text.empty()) ||
        (next->op == Operator::member_of && !following.is("of")) ||
        (next->op == Operator::sounds_like && !following.is("like")))
      return left;
    at_ += negated ? 2 : 1;
    if (!left.is(next->op) || next->precedence > precedence::negation ||
        next->op == Operator::xor_ || next->op == Operator::assign)
      level.deepen();
    left = infix(std::move(left), next->op, next->precedence);
    if (negated) left = with_operand(Operator::not_, std::move(left));
  }
}

Expression Grammar::prefixed() {
  while (accept("+")) continue;
  const Spelling* prefix = spelling_at(peek(), true);
  if (prefix == nullptr) return primary();
  take();
  Expression operand = expression_from(prefix->precedence);
  if (prefix->op == Operator::negate && operand.value.kind == Value::Kind::number)
    return literal(negative_of(operand.value));
  return with_operand(prefix->op, std::move(operand));
}

Expression Grammar::infix(Expression left, Operator op, int binding) {
  if (op == Operator::in) return in_list(std::move(left));
  Expression result = operation(op, {});
  add_operand(result, std::move(left));
  if (op == Operator::is) {
    const bool negated = accept("not");
    if (!peek().is_any({"null", "true", "false", "unknown"})) fail("NULL");
    result.operands.push_back(at_end() ? Expression{} : keyword_of(take()));
    return negated ? with_operand(Operator::not_, std::move(result)) : result;
  }
  if (op == Operator::collate) {
    result.operands.push_back(
        keyword(readable_name(peek().kind == TokenKind::string ? take().unquoted() : any_name())));
    return result;
  }
  if (op == Operator::member_of || op == Operator::sounds_like) take();
  add_operand(result, expression_from(op == Operator::assign ? binding : binding + 1));
  if (op == Operator::between) {
    expect("and");
    result.operands.push_back(expression_from(binding));
  }
  if (op == Operator::like && accept("escape")) result.operands.push_back(primary());
  return result;
}

Expression Grammar::in_list(Expression left) {
  Expression result = with_operand(Operator::in, std::move(left));
  if (query_ahead()) {
    result.operands.push_back(subquery());
    return result;
  }
  expect("(");
  append(result.operands, list(&Grammar::expression));
  if (at_end() && !result.operands.back().is(Kind::missing)) result.operands.emplace_back();
  expect(")");
  return result;
}

Expression Grammar::primary() {
  const Token& token = peek();
  if (token.is("(")) return query_ahead() ? subquery() : parenthesised();
  if (token.kind == TokenKind::variable) return variable_name();
  if (token.text.starts_with('"') && peek(1).is(".")) return named();
  if ((!at_end() && slots_[at_] >= 0) || token.is_any({"null", "true", "false"}))
    return literal_value();
  if (auto special = special_form()) return std::move(*special);
  const bool keyword_is_function =
      token.is_any({"exists", "values", "left", "right", "mod"}) && peek(1).is("(");
  if (name_ahead() || keyword_is_function) return named();
  fail("an expression");
  return {};
}

Expression Grammar::literal_value() {
  const int slot = slots_[at_];
  Value value = value_of({&peek(), 1});
  if (value.kind == Value::Kind::binary && !std::ranges::all_of(value.text.substr(2), is_hex))
    fail("hexadecimal digits");
  value.slot = slot;
  const bool is_string = take().kind == TokenKind::string;
  if (!is_string || peek().kind != TokenKind::string) return literal(std::move(value));
  Level level(*this);
  return {.kind = Kind::call,
          .name = "CONCAT",
          .operands = {literal(std::move(value)), literal_value()}};
}

Expression Grammar::parenthesised() {
  expect("(");
  std::vector<Expression> items = list(&Grammar::expression);
  expect(")");
  if (items.size() == 1) return std::move(items[0]);
  return {.kind = Kind::row, .operands = std::move(items)};
}

Expression Grammar::subquery() {
  Expression result{.kind = Kind::subquery};
  expect("(");
  result.query.push_back(query());
  expect(")");
  return result;
}

Expression Grammar::variable_name() {
  std::string text(take().text);
  if (text == "@" || text == "@@")
    text += quote_name(peek().kind == TokenKind::string ? take().unquoted() : name());
  while (accept(".")) text += "." + readable_name(any_name());
  return variable(std::move(text));
}

/// `column`, `t.column`, `db.t.column`, `t.*` or a call.
Expression Grammar::named() {
  std::string qualifier;
  std::string last = take().unquoted();
  for (int points = 0; points < 2 && accept("."); ++points) {
    qualifier = std::move(last);
    if (accept("*")) return {.kind = Kind::star, .qualifier = qualifier};
    last = any_name();
  }
  if (last.empty()) return {};
  if (peek().is("(")) return call(std::move(last), std::move(qualifier));
  return {.kind = Kind::column, .name = std::move(last), .qualifier = std::move(qualifier)};
}

std::optional<Expression> Grammar::special_form() {
  const Token& token = peek();
  const bool opens = peek(1).is("(");
  if (accept("case")) return case_expression();
  if (accept("interval")) return interval();
  if (token.is("row") && opens) {
    take();
    return parenthesised();
  }
  if (token.is_any({"date", "time", "timestamp"}) && peek(1).kind == TokenKind::string)
    return phrase({keyword_of(take()), literal_value()});
  if (token.is("{") && peek(1).is_any({"d", "t", "ts"})) {  // JDBC's spelling of the same.
    at_ += 2;
    Expression time = expression();
    expect("}");
    return time;
  }
  if (!opens &&
      token.is_any({"default", "current_timestamp", "current_date", "current_time", "current_user",
                    "localtime", "localtimestamp", "utc_timestamp", "utc_date", "utc_time"}))
    return keyword_of(take());
  return std::nullopt;
}

Expression Grammar::case_expression() {
  std::vector<Expression> parts{keyword("CASE")};
  if (!peek().is("when")) parts.push_back(expression());
  if (!peek().is("when")) fail("WHEN");
  while (peek().is_any({"when", "then", "else"})) {
    parts.push_back(keyword_of(take()));
    parts.push_back(expression());
  }
  expect("end");
  parts.push_back(keyword("END"));
  return phrase(std::move(parts));
}

Expression Grammar::interval() {
  Expression amount = expression();
  if (amount.is(Kind::row))
    return {.kind = Kind::call, .name = "INTERVAL", .operands = std::move(amount.operands)};
  if (!is_unit(peek())) fail("a unit of time");
  return phrase({keyword("INTERVAL"), std::move(amount), keyword_of(take())});
}

Expression Grammar::call(std::string function, std::string database) {
  Expression result{
      .kind = Kind::call, .name = std::move(function), .qualifier = std::move(database)};
  const auto is_any = [&](Keywords names) {
    return std::ranges::any_of(names, [&](std::string_view other) { return result.calls(other); });
  };
  if (is_any({"exists", "any", "some", "all"})) {
    result.operands.push_back(subquery());
    return result;
  }
  expect("(");
  if (is_any({"extract", "timestampadd", "timestampdiff", "get_format"}) && is_unit(peek())) {
    Expression unit = keyword_of(take());
    result.operands.push_back(accept("from") ? phrase({unit, keyword("FROM"), expression()})
                                             : unit);
    accept(",");
  }
  while (!at_end() && !peek().is(")")) {
    result.operands.push_back(is_any({"convert"}) && !result.operands.empty() ? type_name()
                                                                              : argument());
    if (!accept(",")) break;
  }
  expect(")");
  if (is_any({"match"}) && accept("against")) return phrase({result, call("AGAINST", "")});
  if (peek().is("over") && (peek(1).is("(") || peek(1).is_name()) && !peek(1).is("from"))
    return phrase({std::move(result), keyword_of(take()), window()});
  return result;
}

/// An expression, with the keywords that some functions take around it. Two expressions never
/// follow each other, so that no other syntax can pass for one: `NEXT VALUE FOR s`.
Expression Grammar::argument() {
  std::vector<Expression> parts;
  const auto add_keywords = [&](Keywords words) {
    const std::size_t before = parts.size();
    while (peek().is_any(words)) parts.push_back(keyword_of(take()));
    return parts.size() > before;
  };
  add_keywords({"distinct", "leading", "trailing", "both", "from"});
  parts.push_back(accept("*") ? Expression{.kind = Kind::star} : expression());
  for (;;) {
    if (add_keywords({"as", "using", "returning"})) {
      parts.push_back(type_name());
    } else if (peek().is_any({"in", "with"}) && peek(1).is_any({"boolean", "natural", "query"})) {
      add_keywords({"in", "boolean", "natural", "language", "mode", "with", "query", "expansion"});
    } else if (add_keywords({"from", "for", "in", "order", "by", "separator", "limit"})) {
      parts.push_back(expression());
    } else if (!add_keywords({"asc", "desc"})) {
      return phrase(std::move(parts));
    }
  }
}

/// "DECIMAL(10,2)", "CHAR CHARACTER SET utf8mb4"
Expression Grammar::type_name() {
  std::string text;
  while (peek().kind == TokenKind::word && !peek().is_any({"default", "not", "path", "for"})) {
    text += (text.empty() ? "" : " ") + raised(take().text);
    if (!accept("(")) continue;
    text += '(';
    while (peek().kind == TokenKind::number || peek().is(",")) text += take().text;
    expect(")");
    text += ')';
  }
  if (text.empty()) fail("a type");
  return keyword(std::move(text));
}

Expression Grammar::window() {
  if (!accept("(")) return keyword(readable_name(name()));
  Expression result{.kind = Kind::row};
  std::vector<Expression> parts;
  for (bool after_expression = false; !at_end() && !peek().is(")");) {
    const bool is_keyword =
        peek().is_any({"partition", "order", "by", "asc", "desc", "rows", "range", "between", "and",
                       "unbounded", "preceding", "following", "current", "row", ","});
    if (!is_keyword && after_expression) fail(")");
    parts.push_back(is_keyword ? keyword_of(take()) : expression());
    after_expression = !is_keyword;
  }
  expect(")");
  if (!parts.empty()) result.operands.push_back(phrase(std::move(parts)));
  return result;
}

}  // namespace unknot::sql
