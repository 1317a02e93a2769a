#include "model/interned.hpp"

#include <array>
#include <atomic>
#include <mutex>
#include <set>

namespace unknot {
namespace {

std::atomic<std::size_t> interned_bytes;

[[gnu::noinline]] const std::string* find_or_add(std::string_view text) {
  constexpr std::size_t overhead = 80;
  static std::set<std::string, std::less<>> all;
  static std::mutex guard;
  const std::scoped_lock lock(guard);
  auto found = all.find(text);
  if (found == all.end()) {
    found = all.emplace(text).first;
    interned_bytes += text.size() + overhead;
  }
  return &*found;
}

}  // namespace

const std::string Interned::nothing;

std::size_t Interned::total_bytes() {
  return interned_bytes;
}

/// Names of one family, such as shards or addresses, differ at their ends.
const std::string* Interned::only_copy_of(std::string_view text) {
  thread_local std::array<const std::string*, 2048> recent{};
  std::size_t hash = text.size();
  for (const char c : {text.front(), text[text.size() / 2], text[text.size() * 7 / 8], text.back()})
    hash = (hash * 31) + static_cast<unsigned char>(c);
  const std::string*& known = recent[hash % recent.size()];
  if (known == nullptr || *known != text) known = find_or_add(text);
  return known;
}

}  // namespace unknot
