#include "sql/prepared.hpp"

#include <cstring>
#include <unordered_map>

#include "model/bytes.hpp"
#include "model/family.hpp"
#include "sql/literals.hpp"
#include "sql/outline.hpp"
#include "sql/parser.hpp"
#include "sql/printer.hpp"
#include "sql/spellings.hpp"

namespace unknot::sql {
namespace {

/// `(?, ?, ?)` is `(?)`, and so is a list of such rows.
void fold_lists(Statement& statement) {
  statement.rows.resize(std::min<std::size_t>(statement.rows.size(), 1));
  rewrite(statement, {.expression = [](Expression& part) {
            if (part.is(Operator::in)) part.operands.resize(2);
          }});
}

std::uint64_t shape_of(Statement statement, const Signature& signature) {
  if (statement.verb == Verb::other) return quick_hash(signature.digest);
  fold_lists(statement);
  rewrite(statement, {.expression =
                          [](Expression& part) {
                            part.value = {};
                            part.qualifier = family_name(part.qualifier);
                          },
                      .table =
                          [](TableRef& table) {
                            table.schema.clear();
                            table.name = family_name(table.name);
                          }});
  return quick_hash(lowered(to_sql(statement)));
}

/// The value of a literal that can be spelled in only one way, as most are.
std::optional<std::string_view> word_in(const Token& literal) {
  if (literal.kind == TokenKind::number && has_only_digits(literal.text)) return literal.text;
  if (literal.kind != TokenKind::string || literal.unclosed || literal.text[0] != '\'')
    return std::nullopt;
  const std::string_view text = literal.text.substr(1, literal.text.size() - 2);
  if (has_unprintable_or<'\'', '\\', '.', ':', '-'>(text)) return std::nullopt;
  return text;
}

}  // namespace

/// Eight bytes at once: the mask lowers six letters, and hides the byte after the space.
bool starts_with_a_usual_verb(std::string_view text) {
  const auto number_for = [](const char* eight_bytes) {
    std::uint64_t number = 0;
    std::memcpy(&number, eight_bytes, sizeof number);
    return number;
  };
  if (text.size() < sizeof(std::uint64_t)) return false;
  constexpr std::array mask{' ', ' ', ' ', ' ', ' ', ' ', '\0', '\xff'};
  const std::uint64_t verb = number_for(text.data()) | number_for(mask.data());
  return verb == number_for("select \xff") || verb == number_for("update \xff") ||
         verb == number_for("insert \xff") || verb == number_for("delete \xff");
}

Prepared Templates::prepare(std::string_view text, bool cut, const Dialect& dialect) {
  Prepared prepared;
  if (std::optional<std::string> plain = in_plain_dialect(text, dialect)) {
    prepared.respelled_ = std::make_shared<const std::string>(std::move(*plain));
    text = *prepared.respelled_;
  }
  if (const auto* known = cut ? nullptr : recent_.find(text, normalized_.literals)) {
    prepared.shared_ = *known;
  } else {
    normalized_.read(text);
    prepared.shared_ = template_for(text, cut);
    if (!cut) recent_.learn(text, normalized_.literals, prepared.shared_);
  }
  prepared.literals_ = normalized_.literals;
  return prepared;
}

/// For the text that was just normalized.
std::shared_ptr<const Template> Templates::template_for(std::string_view text, bool cut) {
  // A tree takes some fifty times the memory of its text.
  constexpr std::size_t max_bytes = std::size_t{384} * 1024;
  std::string& key = normalized_.text;
  // A number and a string can take different paths through an index.
  for (const Token& literal : normalized_.literals)
    key += static_cast<char>(static_cast<int>(literal.kind) + (literal.unclosed ? 16 : 0));
  if (cut) key += text.ends_with(' ') ? '1' : '0';
  if (const auto found = known_.find(key); found != known_.end()) return found->second;

  if ((bytes_ += text.size()) > room_ * max_bytes) {
    known_.clear();
    bytes_ = text.size();
  }
  // The comments that are left are those that the server does not run.
  const Dialect runs_none{.version = {.number = 0}};
  auto made = std::make_shared<Template>(Template{.id = quick_hash(key),
                                                  .text = std::string(text),
                                                  .tree = parse_statement(text, cut, runs_none),
                                                  .signature = signature_of(text)});
  for (const TableRef* table : tables_of(made->tree)) made->tables.push_back(table->name);
  made->shape = shape_of(made->tree, made->signature);
  made->bindings = bindings_of(made->tree);
  made->of_a_trigger = is_of_a_trigger(made->tree);
  return known_[key] = std::move(made);
}

Statement Prepared::with_own_values(Statement own) const {
  rewrite(own, {.expression = [this](Expression& part) {
            if (part.value.slot < 0) return;
            const Value value = bind(part.value);
            part.value.kind = value.kind;
            part.value.text = value.text;
          }});
  return own;
}

Value Prepared::bind(const Value& value) const {
  if (value.slot < 0 || value.slot >= std::ssize(literals_)) return value;
  const Token& literal = literals_[static_cast<std::size_t>(value.slot)];
  if (value.negated) return negative_of(value_of({&literal, 1}));
  if (const auto word = word_in(literal))
    return {literal.kind == TokenKind::number ? Value::Kind::number : Value::Kind::string,
            std::string(*word)};
  return value_of({&literal, 1});
}

Row Prepared::bindings() const {
  Row row;
  row.reserve(shared_->bindings.size());
  for (const Binding& cell : shared_->bindings) row.push_back({cell.column, bind(cell.value)});
  return row;
}

Row Prepared::bind(Row row) const {
  for (Binding& cell : row) cell.value = bind(cell.value);
  return row;
}

void Prepared::read_signature(Signature& signature) const {
  const Signature& first = shared_->signature;
  signature.digest = first.digest;
  signature.values.clear();
  for (const Value& value : first.values) signature.values.push_back(bind(value));
}

std::optional<std::uint64_t> Prepared::value_digest() const {
  std::uint64_t digest = 0;
  for (const Value& first : shared_->signature.values) {
    const bool is_literal = first.slot >= 0 && first.slot < std::ssize(literals_) && !first.negated;
    if (const auto word =
            is_literal ? word_in(literals_[static_cast<std::size_t>(first.slot)]) : std::nullopt) {
      digest = quick_hash(*word, digest);
    } else if (const Value own = bind(first); own.known()) {
      digest = sql::value_digest(digest, own);
    } else {
      return std::nullopt;
    }
  }
  return digest;
}

std::optional<Statement> command_in(std::string_view text, const Dialect& dialect) {
  // Most start in one of these ways, which is seen without cutting out a token.
  if (starts_with_a_usual_verb(text)) return std::nullopt;
  Tokenizer tokenizer(text);
  Token first;
  while (tokenizer.next(first) && first.kind == TokenKind::comment) continue;
  if (first.is_any({"select", "update", "insert", "delete", "replace", "with", "("}))
    return std::nullopt;
  Statement statement = parse_statement(text, false, dialect);
  if (statement.verb != Verb::other && statement.command == Command::none) return std::nullopt;
  return statement;
}

}  // namespace unknot::sql
