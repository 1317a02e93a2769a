#include "sql/signature.hpp"

#include <array>

#include "model/bytes.hpp"
#include "model/text.hpp"
#include "model/time.hpp"
#include "sql/dialect.hpp"
#include "sql/literals.hpp"

namespace unknot::sql {
namespace {

using namespace std::chrono_literals;

/// Java leaves out seconds that are 0.
std::optional<Timestamp> as_time(const Value& value) {
  const std::string& text = value.text;
  if (value.kind != Value::Kind::string || text.size() < 5) return std::nullopt;
  if (text[2] == ':') return parse_time_of_day(text.size() == 5 ? text + ":00" : text);
  if (text.size() < 10 || text[4] != '-') return std::nullopt;
  if (text.size() == 16) return parse_timestamp(text + ":00");
  return parse_timestamp(text.size() == 10 ? text + " 00:00:00" : text);
}

/// The driver may move a time to the server's zone, and round it.
bool same_time(const Timestamp& a, const Timestamp& b) {
  const Micros difference = a.wall - b.wall;
  if (a.wall >= 0h && a.wall < 24h && b.wall < 24h) return abs(difference) < 1s;  // Times of day.
  return abs(difference) <= 24h && abs(difference - nearest_zone(difference)) < 1s;
}

bool is_utf8(std::string_view text) {
  while (!text.empty() && utf8_length(text) > 0) text.remove_prefix(utf8_length(text));
  return text.empty();
}

/// The status prints `?` for bytes that its character set lacks, and the error log has them in the
/// connection's.
bool is_lossy(const Value& value) {
  return value.kind == Value::Kind::string &&
         (contains(value.text, "?") || contains(value.text, "\uFFFD") || !is_utf8(value.text));
}

/// BigDecimal prints 100 as 1E+2, and p6spy puts a space for a line break.
std::string plain_spelling(const Value& value) {
  const bool has_exponent = value.kind == Value::Kind::number && has_any<'e', 'E'>(value.text);
  if (const auto number = has_exponent ? to_number<double>(value.text) : std::nullopt) {
    std::array<char, 400> digits{};
    return {digits.data(),
            std::to_chars(digits.begin(), digits.end(), *number, std::chars_format::fixed).ptr};
  }
  std::string text(canonical(value));
  if (has_any<'\r', '\n'>(text))
    text = replace_all(replace_all(replace_all(text, "\r\n", " "), "\n", " "), "\r", " ");
  return text;
}

std::string ascii_of(std::string text) {
  std::erase_if(text, [](char c) { return c == '?' || static_cast<unsigned char>(c) > 127; });
  return text;
}

bool same_literal(const Value& printed, const Value& sent) {
  if (!printed.known() || !sent.known() || printed.kind == Value::Kind::binary) return true;
  if (is_lossy(printed)) return ascii_of(printed.text) == ascii_of(sent.text);
  const auto printed_time = as_time(printed);
  const auto sent_time = as_time(sent);
  if (printed_time && sent_time) return same_time(*printed_time, *sent_time);
  return printed.text == sent.text || plain_spelling(printed) == plain_spelling(sent);
}

/// In `n - 1` the minus is an operator; in `= -1` it is part of the value.
bool is_operand(const Token& token) {
  return token.is(")") || (token.kind != TokenKind::symbol &&
                           !token.is_any({"and", "or", "between", "then", "else", "when"}));
}

/// Calls `visit(tokens, value)` for each literal, and with no value for every other token.
template <typename Visitor>
void for_each_piece(Tokens tokens, const Visitor& visit) {
  for (bool after_operand = false; !tokens.empty();) {
    const Tokens start = tokens;
    const auto value = after_operand && tokens[0].is("-") ? std::nullopt : take_value(tokens);
    if (!value) tokens = tokens.subspan(1);
    const Tokens piece = start.first(start.size() - tokens.size());
    visit(piece, value);
    after_operand = is_operand(piece.back());
  }
}

/// A proxy between the driver and the server may add them.
void drop_database_names(std::vector<Token>& tokens) {
  for (auto at = tokens.begin(); tokens.end() - at > 3; ++at) {
    if (at[2].is(".") && at->is_any({"update", "from", "into", "join"}))
      tokens.erase(at + 1, at + 3);
  }
}

}  // namespace

Signature signature_of(std::string_view text, bool cut) {
  const std::optional<std::string> plain = in_plain_dialect(text);
  if (plain) text = *plain;
  std::vector<Token> tokens = tokenize(text);
  if (!tokens.empty() && (cut || tokens.back().is(";"))) tokens.pop_back();
  while (cut && !tokens.empty() && tokens.back().is_any({"-", "."})) tokens.pop_back();
  drop_database_names(tokens);
  Signature signature;
  int slot = 0;
  for_each_piece(tokens, [&](Tokens piece, const std::optional<Value>& value) {
    signature.digest += value ? "?" : lowered(piece.front().unquoted());
    signature.digest += ' ';
    if (!value) return;
    Value& added = signature.values.emplace_back(*value);
    if (piece.back().kind == TokenKind::word) return;  // NULL, TRUE and FALSE are no literals.
    added.slot = slot++;
    added.negated = piece.size() > 1 && !ends_in_sign({text.begin(), piece.back().text.begin()});
  });
  return signature;
}

bool same_statement(const Signature& printed, bool cut, const Signature& sent) {
  if (cut ? !sent.digest.starts_with(printed.digest) : sent.digest != printed.digest) return false;
  return printed.values.size() <= sent.values.size() &&
         std::equal(printed.values.begin(), printed.values.end(), sent.values.begin(),
                    same_literal);
}

std::uint64_t value_digest(const Signature& signature) {
  std::uint64_t digest = 0;
  for (const Value& value : signature.values) digest = value_digest(digest, value);
  return digest;
}

std::uint64_t value_digest(std::uint64_t so_far, const Value& value) {
  return quick_hash(as_time(value) ? "" : plain_spelling(value), so_far);
}

bool has_exact_values(const Signature& printed) {
  return std::ranges::all_of(printed.values, [](const Value& value) {
    return value.known() && value.kind != Value::Kind::binary && !is_lossy(value);
  });
}

std::string without_values(std::string_view text) {
  const std::vector<Token> tokens = tokenize(text);
  std::string result;
  const char* previous_end = nullptr;
  for_each_piece(tokens, [&](Tokens piece, const std::optional<Value>& value) {
    const std::string_view written = text_of(piece);
    if (previous_end != nullptr && previous_end != written.begin()) result += ' ';
    result += value && value->kind != Value::Kind::null ? "?" : written;
    previous_end = written.end();
  });
  return result;
}

}  // namespace unknot::sql
