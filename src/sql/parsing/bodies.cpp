// The compound statements of a trigger's body.

#include "sql/parsing/grammar.hpp"

namespace unknot::sql {

Body Grammar::body() {
  Body result{body_step()};
  if (at_ > 0)
    result.length = static_cast<std::size_t>(tokens_[at_ - 1].text.end() - text_.begin());
  result.simple = simple_;
  result.problem = cut_ && problem_.empty() && at_end() ? "it is cut short" : problem_;
  return result;
}

BodyStep Grammar::body_step() {
  const Level level(*this);
  if (peek(1).is(":")) {  // A label, for LEAVE.
    at_ += 2;
    simple_ = false;
  }
  if (accept("begin")) {
    BodyStep block{.branches = {{std::nullopt, body_steps()}}};
    expect("end");
    if (!simple_ && peek(1).is(";") && name_ahead()) take();
    return block;
  }
  if (accept("if")) return choice(std::nullopt, "elseif");
  if (accept("case")) {
    const auto subject = peek().is("when") ? std::nullopt : std::optional(expression());
    expect("when");
    return choice(subject, "when");
  }
  if (peek().is_any({"while", "loop", "repeat"})) return loop();
  if (accept("declare")) return declaration();
  if (peek().is_any({"open", "close", "fetch", "leave", "iterate", "get", "signal", "resignal"})) {
    simple_ = false;
    skip_to_end_of_statement();
    return {};
  }
  return {statement()};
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
  BodyStep step;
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

/// One turn shows what all of them lock.
BodyStep Grammar::loop() {
  simple_ = false;
  BodyStep::Branch turn;
  if (take().is("while")) {
    turn.condition = expression();
    expect("do");
  }
  turn.steps = body_steps();
  if (accept("until")) expression();
  expect("end");
  skip_to_end_of_statement();
  return {.branches = {std::move(turn)}};
}

/// It is kept as what it runs: a cursor's query, a handler's body, or the SET of a first value.
BodyStep Grammar::declaration() {
  simple_ = false;
  if (peek(1).is("handler")) {
    while (!at_end() && !peek().is_any({"begin", "set", "insert", "update", "delete", ";"})) take();
    if (peek().is(";")) return {};
    return {.branches = {{keyword("an error is handled"), {body_step()}}}};
  }
  Statement first_value{.command = Command::set};
  const Expression target = column(name());
  if (accept({"cursor", "for"})) return {statement()};
  while (!at_end() && !peek().is(";")) {
    if (take().is("default")) first_value.assignments.push_back({target, expression()});
  }
  return {std::move(first_value)};
}

}  // namespace unknot::sql
