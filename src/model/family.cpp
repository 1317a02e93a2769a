#include "model/family.hpp"

#include "model/text.hpp"

namespace unknot {

/// A digit or two that are part of a word, as in t1, oauth2 and sha256_keys, are part of its name.
std::vector<std::string_view> shard_of(std::string_view name) {
  std::vector<std::string_view> numbers;
  for (std::size_t start = 1; start < name.size(); ++start) {
    if (!is_digit(name[start]) || is_digit(name[start - 1])) continue;
    const std::string_view rest = name.substr(start);
    const std::string_view digits(rest.begin(), std::ranges::find_if_not(rest, is_digit));
    const bool is_last = digits.size() == rest.size();
    const bool is_a_word = name[start - 1] == '_' && (is_last || rest[digits.size()] == '_');
    if (is_a_word || digits.size() >= (is_last ? 2 : 4)) numbers.push_back(digits);
  }
  return numbers;
}

std::string family_name(std::string_view name) {
  std::string family;
  const char* copied = name.begin();
  for (const std::string_view number : shard_of(name)) {
    family.append(copied, number.begin()) += '#';
    copied = number.end();
  }
  return family.append(copied, name.end());
}

std::string in_shard_of(std::string_view name, std::string_view from, std::string_view to) {
  const std::vector<std::string_view> own = shard_of(name);
  const std::vector<std::string_view> old_numbers = shard_of(from);
  const std::vector<std::string_view> new_numbers = shard_of(to);
  const auto found = std::ranges::search(own, old_numbers);
  std::string result;
  const char* copied = name.begin();
  for (std::size_t i = 0; i < std::min(found.size(), new_numbers.size()); ++i) {
    const std::string_view number = found.begin()[static_cast<std::ptrdiff_t>(i)];
    result.append(copied, number.begin()).append(new_numbers[i]);
    copied = number.end();
  }
  return result.append(copied, name.end());
}

}  // namespace unknot
