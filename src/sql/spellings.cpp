#include "sql/spellings.hpp"

#include "model/bytes.hpp"

namespace unknot::sql {
namespace {

/// Where such a one begins does not depend on its text, as it does with a sign or a prefix.
bool is_usual(const Token& literal) {
  return !literal.unclosed &&
         (literal.kind == TokenKind::number ? is_digit(literal.text[0]) : literal.text[0] == '\'');
}

}  // namespace

const std::shared_ptr<const Template>* Spellings::find(std::string_view text,
                                                       std::vector<Token>& literals) {
  for (const Spelling& spelling : bucket_of(text)) {
    if (spelling.fits(text, literals)) return &spelling.shared;
  }
  return nullptr;
}

void Spellings::learn(std::string_view text, Tokens literals,
                      std::shared_ptr<const Template> shared) {
  constexpr std::size_t max_bytes = 1024;
  constexpr std::size_t max_in_a_bucket = 8;
  if (text.size() > max_bytes || !std::ranges::all_of(literals, is_usual)) return;
  std::vector<Spelling>& bucket = bucket_of(text);
  if (bucket.size() == max_in_a_bucket) bucket.erase(bucket.begin());
  Spelling& spelling = bucket.emplace_back(Spelling{.shared = std::move(shared)});
  for (const Token& literal : literals) {
    spelling.starts.emplace_back(std::string(text.begin(), literal.text.begin()), literal.kind);
    text = {literal.text.end(), text.end()};
  }
  spelling.end = text;
}

bool Spellings::Spelling::fits(std::string_view text, std::vector<Token>& literals) const {
  literals.clear();
  for (const auto& [before, kind] : starts) {
    if (text.size() <= before.size() || !same_bytes(text.data(), before.data(), before.size()))
      return false;
    text.remove_prefix(before.size());
    Token& literal = literals.emplace_back();
    if (!Tokenizer(text).next(literal) || literal.text.data() != text.data() ||
        literal.kind != kind || !is_usual(literal))
      return false;
    text.remove_prefix(literal.text.size());
  }
  return text.size() == end.size() && same_bytes(text.data(), end.data(), text.size());
}

/// By its start, which as a rule has a table's name but no value.
std::vector<Spellings::Spelling>& Spellings::bucket_of(std::string_view text) {
  constexpr std::size_t start_size = 16;
  return buckets_[quick_hash(text.substr(0, start_size)) % buckets_.size()];
}

}  // namespace unknot::sql
