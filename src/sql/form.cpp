#include "sql/form.hpp"

#include <array>
#include <unordered_map>

namespace unknot::sql {
namespace {

constexpr std::size_t first_slot = 2;  // FALSE and TRUE are read as 0 and 1.

struct Form {
  Statement statement;
  std::vector<Binding> bindings;
  Signature signature;
};

/// A statement is asked about several times in a row, and then those of the same deadlock.
struct Recent {
  std::string text;
  Skeleton skeleton;
  std::shared_ptr<const Form> form;
};

std::shared_ptr<const Form> form_for(const Skeleton& skeleton) {
  constexpr std::size_t max_bytes = std::size_t{256} * 1024;
  thread_local std::unordered_map<std::string, std::shared_ptr<const Form>> known;
  thread_local std::size_t bytes = 0;
  if (const auto found = known.find(skeleton.text); found != known.end()) return found->second;
  if ((bytes += skeleton.text.size()) > max_bytes) {
    known.clear();
    bytes = 0;
  }
  const std::string text = numbered(skeleton);
  Statement statement = parse_statement(text);
  std::vector<Binding> bindings = statement.bindings();
  return known[skeleton.text] = std::make_shared<Form>(
             Form{std::move(statement), std::move(bindings), signature_of(text)});
}

const Recent& look_up(std::string_view text) {
  thread_local std::vector<Recent> recent(256);
  thread_local std::array<const Recent*, 2> latest{recent.data(), recent.data()};
  for (const Recent* entry : latest) {
    if (entry->form != nullptr && entry->text == text) return *entry;
  }
  Recent& entry = recent[text.size() > 1024 ? 0 : quick_hash(text) % recent.size()];
  latest = {&entry, latest[0]};

  if (entry.form != nullptr && entry.text == text) return entry;
  entry.text = text;
  entry.skeleton.read(entry.text);
  entry.form = form_for(entry.skeleton);
  return entry;
}

Value value_in(const Token& literal) {
  if (literal.kind == TokenKind::number) return {Value::Kind::number, std::string(literal.text)};
  if (literal.kind == TokenKind::string && !literal.unclosed)
    return {Value::Kind::string, literal.unquoted()};
  return value_of({&literal, 1});
}

Value filled_in(const Value& value, const Skeleton& skeleton) {
  const auto slot = slot_of(value);
  if (!slot || *slot >= skeleton.literals.size()) return value;
  Value real = value_in(skeleton.literals[*slot]);
  if (!value.text.starts_with('-')) return real;
  return real.kind == Value::Kind::number ? Value{real.kind, "-" + real.text} : Value{};
}

}  // namespace

std::string numbered(const Skeleton& skeleton) {
  std::size_t slot = first_slot;
  return with_literals(skeleton.text,
                       [&](const Token&) { return " " + std::to_string(slot++) + " "; });
}

std::optional<std::size_t> slot_of(const Value& value) {
  if (value.kind != Value::Kind::number) return std::nullopt;
  const auto number = to_number<std::size_t>(
      std::string_view(value.text).substr(value.text.starts_with('-') ? 1 : 0));
  return number && *number >= first_slot ? std::optional(*number - first_slot) : std::nullopt;
}

std::shared_ptr<const Statement> form_of(std::string_view text) {
  const std::shared_ptr<const Form>& form = look_up(text).form;
  return {form, &form->statement};
}

std::string text_in(const Token& literal) {
  return literal.unclosed ? literal.unquoted() : value_in(literal).text;
}

std::vector<Binding> bindings_in(std::string_view text) {
  const Recent& entry = look_up(text);
  std::vector<Binding> bindings;
  bindings.reserve(entry.form->bindings.size());
  for (const auto& [column, value] : entry.form->bindings) {
    Value real = filled_in(value, entry.skeleton);

    if (real.known()) bindings.push_back({column, std::move(real)});
  }
  return bindings;
}

Statement statement_in(std::string_view text) {
  const Recent& entry = look_up(text);
  const auto fill = [&](Value& value) { value = filled_in(value, entry.skeleton); };
  Statement statement = entry.form->statement;
  statement.where.clear();
  for (Assignment& assignment : statement.assignments) assignment.expression.clear();
  for (std::vector<Value>& row : statement.rows) std::ranges::for_each(row, fill);
  std::ranges::for_each(statement.assignments, fill, &Assignment::value);
  std::ranges::for_each(statement.equalities, fill, &Binding::value);
  return statement;
}

void read_signature(std::string_view text, Signature& signature) {
  const Recent& entry = look_up(text);
  signature = entry.form->signature;
  for (Value& value : signature.values) value = filled_in(value, entry.skeleton);
}

}  // namespace unknot::sql
