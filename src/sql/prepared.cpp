#include "sql/prepared.hpp"

#include <cstring>
#include <unordered_map>

#include "model/bytes.hpp"
#include "sql/literals.hpp"
#include "sql/outline.hpp"
#include "sql/parser.hpp"
#include "sql/spellings.hpp"

namespace unknot::sql {
namespace {

std::shared_ptr<const Template> template_for(const std::string& key, std::string_view text,
                                             bool cut) {
  // A tree takes some fifty times the memory of its text.
  constexpr std::size_t max_bytes = std::size_t{384} * 1024;
  thread_local std::unordered_map<std::string, std::shared_ptr<const Template>> known;
  thread_local std::size_t bytes = 0;
  if (const auto found = known.find(key); found != known.end()) return found->second;
  if ((bytes += text.size()) > max_bytes) {
    known.clear();
    bytes = text.size();
  }
  auto made = std::make_shared<Template>(
      Template{quick_hash(key), std::string(text), parse_statement(text, cut)});
  for (const TableRef* table : tables_of(made->tree)) made->tables.push_back(table->name);
  made->bindings = bindings_of(made->tree);
  made->of_a_trigger = is_of_a_trigger(made->tree);
  made->signature = signature_of(text);
  return known[key] = std::move(made);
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

Prepared::Prepared(std::string_view text, bool cut) {
  thread_local Spellings recent;
  thread_local Normalized normalized;
  if (const auto* known = cut ? nullptr : recent.find(text, normalized.literals)) {
    shared_ = *known;
    literals_ = normalized.literals;
    return;
  }
  normalized.read(text);
  // A number and a string can take different paths through an index.
  for (const Token& literal : normalized.literals)
    normalized.text +=
        static_cast<char>(static_cast<int>(literal.kind) + (literal.unclosed ? 16 : 0));
  if (cut) normalized.text += text.ends_with(' ') ? '1' : '0';
  shared_ = template_for(normalized.text, text, cut);
  literals_ = normalized.literals;
  if (!cut) recent.learn(text, literals_, shared_);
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

std::optional<Statement> command_in(std::string_view text) {
  // Most start in one of these ways, which is seen without cutting out a token.
  if (starts_with_a_usual_verb(text)) return std::nullopt;
  Tokenizer tokenizer(text);
  Token first;
  while (tokenizer.next(first) && first.kind == TokenKind::comment) continue;
  if (first.is_any({"select", "update", "insert", "delete", "replace", "with", "("}))
    return std::nullopt;
  return parse_statement(text);
}

}  // namespace unknot::sql
