#include "parsers/regex.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <fmt/core.h>
#include <pcre2.h>

#include <array>
#include <ranges>

#include "model/errors.hpp"
#include "model/text.hpp"

namespace unknot::parsers {
namespace {

std::string error_text(int code) {
  std::array<PCRE2_UCHAR, 256> text{};
  pcre2_get_error_message(code, text.data(), text.size());
  return reinterpret_cast<const char*>(text.data());
}

PCRE2_SPTR bytes_of(std::string_view text) {
  return reinterpret_cast<PCRE2_SPTR>(text.empty() ? "" : text.data());
}

struct CaptureGroup {
  std::size_t name;  ///< Several groups can have one.
  std::size_t number;
};

std::vector<CaptureGroup> named_groups(const pcre2_code* code,
                                       std::vector<std::string_view>& names) {
  std::uint32_t count = 0;
  std::uint32_t entry_size = 0;
  PCRE2_SPTR entry = nullptr;
  pcre2_pattern_info(code, PCRE2_INFO_NAMECOUNT, &count);
  pcre2_pattern_info(code, PCRE2_INFO_NAMEENTRYSIZE, &entry_size);
  pcre2_pattern_info(code, PCRE2_INFO_NAMETABLE, static_cast<void*>(&entry));
  std::vector<CaptureGroup> groups;
  for (std::uint32_t i = 0; i < count; ++i, entry += entry_size) {
    add_once(names, reinterpret_cast<const char*>(entry + 2));  // The table is sorted.
    groups.push_back({names.size() - 1, (entry[0] * 256U) + entry[1]});
  }
  return groups;
}

constexpr std::uint32_t max_groups = 100;

/// Room for one match. It cannot be a member, since threads share each `Regex`.
pcre2_match_data* scratch() {
  thread_local const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> data(
      pcre2_match_data_create(max_groups + 1, nullptr), pcre2_match_data_free);
  return data.get();
}

}  // namespace

void GroupNames::add(GroupName name) {
  std::size_t slot = name.hash() % slots_.size();
  while (slots_.at(slot).position != max_names) slot = (slot + 1) % slots_.size();
  slots_.at(slot) = {name.hash(), count_++};
}

void Match::move_to(std::string_view text, std::optional<GroupName> tail) {
  text_ = text.data();
  if (!tail) return;
  auto& [start, size] = groups_.at(names_->find(*tail));
  end = text.size();
  size = static_cast<std::uint32_t>(end - start);
}

struct Regex::Compiled {
  std::unique_ptr<pcre2_code, decltype(&pcre2_code_free)> code{nullptr, pcre2_code_free};
  bool has_machine_code = false;
  std::vector<std::string_view> names;
  GroupNames keys;  ///< The same.
  std::vector<CaptureGroup> groups;
};

Regex::Regex(std::string_view pattern) {
  auto compiled = std::make_shared<Compiled>();
  int error = 0;
  PCRE2_SIZE offset = 0;
  compiled->code.reset(
      pcre2_compile(bytes_of(pattern), pattern.size(), PCRE2_DUPNAMES, &error, &offset, nullptr));
  if (!compiled->code) {
    throw InputError(fmt::format("bad pattern: {}, before '{}'", error_text(error),
                                 shortened(pattern.substr(offset), 20)));
  }
  compiled->has_machine_code = pcre2_jit_compile(compiled->code.get(), PCRE2_JIT_COMPLETE) == 0;
  compiled->groups = named_groups(compiled->code.get(), compiled->names);
  std::uint32_t groups = 0;
  pcre2_pattern_info(compiled->code.get(), PCRE2_INFO_CAPTURECOUNT, &groups);
  if (groups > max_groups || compiled->names.size() > GroupNames::max_names)
    throw InputError(fmt::format("bad pattern: it has more than {} groups, or {} names", max_groups,
                                 GroupNames::max_names));
  for (const std::string_view name : compiled->names) compiled->keys.add(GroupName(name));
  compiled_ = std::move(compiled);
}

std::optional<Match> Regex::search(std::string_view text, std::size_t from) const {
  const Compiled& compiled = *compiled_;
  pcre2_match_data* const data = scratch();
  int result = PCRE2_ERROR_JIT_STACKLIMIT;
  if (compiled.has_machine_code && from <= text.size())
    result =
        pcre2_jit_match(compiled.code.get(), bytes_of(text), text.size(), from, 0, data, nullptr);
  if (result == PCRE2_ERROR_JIT_STACKLIMIT)  // The interpreter uses the heap.
    result = pcre2_match(compiled.code.get(), bytes_of(text), text.size(), from, PCRE2_NO_JIT, data,
                         nullptr);
  if (result == PCRE2_ERROR_NOMATCH) return std::nullopt;
  if (result < 0) throw InputError("a pattern could not be matched: " + error_text(result));
  const PCRE2_SIZE* offsets = pcre2_get_ovector_pointer(data);
  Match match(compiled.keys, text.data(), offsets[0], offsets[1]);
  for (const auto& group : std::views::reverse(compiled.groups)) {
    const PCRE2_SIZE start = offsets[2 * group.number];
    if (start == PCRE2_UNSET) continue;  // Of those with one name, the first that is set stays.
    match.groups_[group.name] = {
        static_cast<std::uint32_t>(start),
        static_cast<std::uint32_t>(offsets[(2 * group.number) + 1] - start)};
  }
  return match;
}

std::string Regex::erase_all(std::string_view text) const {
  std::string kept;
  std::size_t at = 0;
  for (auto match = search(text); match && match->end > at; match = search(text, at)) {
    kept += text.substr(at, match->begin - at);
    at = match->end;
  }
  return kept.append(text.substr(at));
}

std::vector<std::string> Regex::group_names() const {
  return {compiled_->names.begin(), compiled_->names.end()};
}

bool Regex::has_group(GroupName name) const {
  return compiled_->keys.find(name) != GroupNames::max_names;
}

std::string regex_literal(std::string_view text) {
  std::string pattern;
  for (const char c : text) {
    if (has(std::string_view(R"(\^$.|?*+()[]{})"), c)) pattern += '\\';
    pattern += c;
  }
  return pattern;
}

}  // namespace unknot::parsers
