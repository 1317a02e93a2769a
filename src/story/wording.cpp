#include "story/wording.hpp"

#include <fmt/core.h>

#include <array>

#include "model/text.hpp"
#include "sql/token.hpp"

namespace unknot::story {
namespace {

using namespace std::string_view_literals;

std::string describe_part(const KeyPart& part) {
  const std::string_view whole = part.value ? *part.value : std::string_view("NULL");
  const std::string start = part.partial || part.prefix ? concat({whole, "..."}) : std::string();
  const std::string_view text = start.empty() ? whole : start;
  std::string value = part.quoted && part.value ? sql::quote_string(text) : std::string(text);
  if (part.column.empty()) return value;
  return concat({sql::readable_name(part.column), part.value ? " = "sv : " IS "sv, value});
}

std::string describe_record(const Lock& lock, bool with_primary_key) {
  const Key* key = lock.key();
  if (key != nullptr && !key->parts.empty()) {
    std::vector<KeyPart> whole;
    if (with_primary_key) append(whole = key->parts, key->rest);
    const std::vector<KeyPart>& parts = with_primary_key ? whole : key->parts;
    const bool named = std::ranges::none_of(parts, &std::string::empty, &KeyPart::column);
    return named ? describe_key(parts)
                 : fmt::format("{} ({})", lock.index.value_or("key"), describe_key(parts));
  }
  if (const Record* record = lock.record())
    return fmt::format("record {} of page {}", record->heap_no, lock.page);
  return fmt::format("a record on page {}", lock.page);
}

}  // namespace

std::string describe_key(const std::vector<KeyPart>& parts) {
  if (parts.empty()) return "";
  std::string text = describe_part(parts[0]);
  for (const KeyPart& part : std::span(parts).subspan(1)) text += ", " + describe_part(part);
  return text;
}

std::string describe_target(const Lock& lock, bool with_primary_key) {
  if (lock.kind == LockKind::table)
    return fmt::format("the {} lock of table {}", name_of(lock.mode), code(lock.table));
  if (lock.summarised) return fmt::format("an entry or a gap of index {}", lock.index.value_or(""));
  if (lock.on_supremum())
    return "the gap above the last entry of its page (as a rule, above the largest key)";
  if (lock.kind == LockKind::gap || lock.kind == LockKind::insert_intention) {
    if (lock.record() == nullptr) return fmt::format("a gap on page {}", lock.page);
    return fmt::format("the gap between {} and the entry before it",
                       describe_record(lock, with_primary_key));
  }
  return describe_record(lock, with_primary_key);
}

std::string in_words(std::size_t number) {
  constexpr std::array words{"no", "one", "two", "three", "four", "five", "six"};
  return number < words.size() ? words.at(number) : std::to_string(number);
}

}  // namespace unknot::story
