#include "parsers/regex.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <fmt/core.h>
#include <pcre2.h>

#include <array>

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

std::vector<std::pair<std::string, std::size_t>> named_groups(const pcre2_code* code) {
  std::uint32_t count = 0;
  std::uint32_t entry_size = 0;
  PCRE2_SPTR entry = nullptr;
  pcre2_pattern_info(code, PCRE2_INFO_NAMECOUNT, &count);
  pcre2_pattern_info(code, PCRE2_INFO_NAMEENTRYSIZE, &entry_size);
  pcre2_pattern_info(code, PCRE2_INFO_NAMETABLE, static_cast<void*>(&entry));
  std::vector<std::pair<std::string, std::size_t>> groups;
  for (std::uint32_t i = 0; i < count; ++i, entry += entry_size) {
    groups.emplace_back(reinterpret_cast<const char*>(entry + 2), (entry[0] * 256U) + entry[1]);
  }
  return groups;
}

}  // namespace

struct Regex::Compiled {
  std::unique_ptr<pcre2_code, decltype(&pcre2_code_free)> code{nullptr, pcre2_code_free};
  std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> scratch{
      nullptr, pcre2_match_data_free};
  std::vector<std::pair<std::string, std::size_t>> groups;
};

std::string_view Match::operator[](std::string_view name) const {
  for (const auto& [group, text] : groups_) {
    if (group == name) return text;
  }
  return {};
}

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
  pcre2_jit_compile(compiled->code.get(), PCRE2_JIT_COMPLETE);
  compiled->scratch.reset(pcre2_match_data_create_from_pattern(compiled->code.get(), nullptr));
  compiled->groups = named_groups(compiled->code.get());
  compiled_ = std::move(compiled);
}

std::optional<Match> Regex::search(std::string_view text, std::size_t from) const {
  const auto run = [&](std::uint32_t options) {
    return pcre2_match(compiled_->code.get(), bytes_of(text), text.size(), from, options,
                       compiled_->scratch.get(), nullptr);
  };
  int result = run(0);
  if (result == PCRE2_ERROR_JIT_STACKLIMIT) result = run(PCRE2_NO_JIT);  // That one uses the heap.
  if (result == PCRE2_ERROR_NOMATCH) return std::nullopt;
  if (result < 0) throw InputError("a pattern could not be matched: " + error_text(result));

  const PCRE2_SIZE* offsets = pcre2_get_ovector_pointer(compiled_->scratch.get());
  Match match;
  match.begin = offsets[0];
  match.end = offsets[1];
  for (const auto& [name, number] : compiled_->groups) {
    const PCRE2_SIZE start = offsets[2 * number];
    if (start == PCRE2_UNSET) continue;
    match.groups_.emplace_back(name, text.substr(start, offsets[(2 * number) + 1] - start));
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
  std::vector<std::string> names;
  for (const auto& group : compiled_->groups) add_once(names, group.first);
  return names;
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
