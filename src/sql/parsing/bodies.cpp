// The compound statements of triggers, functions and procedures.

#include "sql/parsing/grammar.hpp"

namespace unknot::sql {

using BodyKind = BodyStep::Kind;

Body Grammar::body() {
  Body result{body_step()};
  if (at_ > 0)
    result.length = static_cast<std::size_t>(tokens_[at_ - 1].text.end() - text_.begin());
  result.problem = cut_ && problem_.empty() && at_end() ? "it is cut short" : problem_;
  return result;
}

BodyStep Grammar::body_step() {
  const Level level(*this);
  if (peek(1).is(":")) {
    const std::string label = name();
    take();
    BodyStep step = body_step();
    step.label = label;
    if (equal_ignoring_case(peek().unquoted(), label)) take();
    return step;
  }
  if (accept("begin")) {
    accept({"not", "atomic"});
    BodyStep block{.kind = BodyKind::block, .branches = {{std::nullopt, body_steps()}}};
    expect("end");
    return block;
  }
  if (accept("if")) return choice(std::nullopt, "elseif");
  if (accept("case")) {
    const auto subject = peek().is("when") ? std::nullopt : std::optional(expression());
    expect("when");
    return choice(subject, "when");
  }
  if (peek().is_any({"while", "loop", "repeat"})) return loop();
  if (peek().is("declare")) return peek(2).is("handler") ? handler() : declaration();
  if (accept("return")) return {.kind = BodyKind::exit, .words = "RETURN", .value = expression()};
  if (peek().is_any({"open", "close", "fetch", "leave", "iterate", "get", "signal", "resignal"}))
    return plain_step();
  return {.statement = statement()};
}

std::vector<BodyStep> Grammar::body_steps() {
  std::vector<BodyStep> steps;
  while (!at_end() && !peek().is_any({"end", "else", "elseif", "when", "until"})) {
    steps.push_back(body_step());
    expect(";");
  }
  return steps;
}

/// After IF, or after the first WHEN of a CASE.
BodyStep Grammar::choice(const std::optional<Expression>& subject, std::string_view next_branch) {
  BodyStep step{.kind = BodyKind::choice};
  do {
    Expression condition = expression();
    if (subject) condition = operation(Operator::equal, {*subject, condition});
    expect("then");
    step.branches.push_back({std::move(condition), body_steps()});
  } while (accept(next_branch));
  if (accept("else")) step.branches.push_back({std::nullopt, body_steps()});
  expect("end");
  if (!accept_any({"if", "case"})) fail("IF or CASE");
  return step;
}

BodyStep Grammar::loop() {
  BodyStep step{.kind = BodyKind::loop};
  BodyStep::Branch& turn = step.branches.emplace_back();
  if (take().is("while")) {
    turn.condition = expression();
    expect("do");
  }
  turn.steps = body_steps();
  if (accept("until")) step.value = expression();
  expect("end");
  if (!accept_any({"while", "loop", "repeat"})) fail("the end of the loop");
  return step;
}

BodyStep Grammar::declaration() {
  const std::size_t start = at_++;
  BodyStep step{.kind = BodyKind::declaration, .variables = list(&Grammar::name)};
  if (accept({"cursor", "for"})) {
    step.kind = BodyKind::cursor;
    step.statement = statement();
    return step;
  }
  if (!problem_.empty()) return step;
  at_ = start;
  step.words = plain_words({"default"});
  if (accept("default")) step.value = expression();
  return step;
}

/// DECLARE CONTINUE HANDLER FOR NOT FOUND, SQLSTATE '23000', 1062 ...
BodyStep Grammar::handler() {
  BodyStep step{.kind = BodyKind::handler};
  step.words = concat({"DECLARE ", peek(1).is("exit") ? "EXIT" : "CONTINUE", " HANDLER FOR "});
  at_ += 3;
  expect("for");
  for (bool more = true; more;) {
    if (accept({"not", "found"})) {
      step.words += "NOT FOUND";
    } else if (accept("sqlstate")) {
      accept("value");
      step.words += "SQLSTATE " + quote_string(take().unquoted());
    } else {
      const bool is_plain = peek().kind == TokenKind::number || peek().kind == TokenKind::word;
      step.words += is_plain ? std::string(take().text) : quote_name(name());
    }
    more = accept(",");
    if (more) step.words += ", ";
  }
  step.branches.push_back({.steps = {body_step()}});
  return step;
}

/// One that has no expression, and so locks nothing itself.
BodyStep Grammar::plain_step() {
  BodyStep step{.kind = BodyKind::other};
  if (peek().is_any({"leave", "iterate"})) step.kind = BodyKind::jump;
  if (peek().is_any({"signal", "resignal"})) step.kind = BodyKind::exit;
  if (peek().is_any({"open", "leave"})) step.label = peek(1).unquoted();
  const bool fills = peek().is_any({"fetch", "get"});
  const std::size_t start = at_;
  step.words = plain_words({});
  for (std::size_t i = start + 1; fills && i < at_; ++i) {
    if (tokens_[i].is_name()) step.variables.push_back(tokens_[i].unquoted());
  }
  return step;
}

/// Up to the end of the step. They may be sent to a server, so nothing in them can be a call or
/// lead to another database: parentheses hold only the sizes and members of a type.
std::string Grammar::plain_words(Keywords until) {
  std::string words;
  for (bool in_parentheses = false; !at_end() && !peek().is(";") && !peek().is_any(until);) {
    const Token& token = peek();
    const bool is_value = token.kind == TokenKind::number || token.kind == TokenKind::string;
    const bool is_word = token.is_name() || token.is("=") ||
                         (token.kind == TokenKind::variable && !token.text.starts_with("@@"));
    if (!is_value && !token.is_any({",", "(", ")"}) && (in_parentheses || !is_word)) {
      fail("the end of the statement");
      break;
    }
    if (token.is_any({"(", ")"})) in_parentheses = token.is("(");
    if (!words.empty()) words += ' ';
    words += token.kind == TokenKind::string ? quote_string(token.unquoted()) : token.text;
    take();
  }
  return words;
}

}  // namespace unknot::sql
