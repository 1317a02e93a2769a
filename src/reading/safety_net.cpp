#include "reading/safety_net.hpp"

#include <map>

namespace unknot::reading {
namespace {

using parsers::Account;
using parsers::Sign;

using Accounts = std::map<std::size_t, Account>;

/// What the parsers make of the lines of a block, with those before and after it.
Accounts accounts_of(const Survey& survey, std::size_t block, const Rules& rules) {
  Accounts accounts;
  InputReader reader(survey.name(), rules);
  reader.keep_accounts([&](std::size_t line, Account account) {
    accounts[line] = std::max(accounts[line], account);
  });
  const std::size_t first = block - std::min<std::size_t>(block, 1);
  survey.prime(reader, survey.blocks()[first]);
  for (std::size_t i = first; i < std::min(block + 2, survey.blocks().size()); ++i) {
    survey.feed(survey.blocks()[i], reader);
    reader.take();
  }
  reader.pause();
  return accounts;
}

/// A library may log an error's code in one record, and its words in the next.
bool is_accounted_for(const Sign& sign, const Accounts& accounts) {
  constexpr std::ptrdiff_t records_apart = 3;
  const auto after = accounts.upper_bound(sign.source.line);
  if (sign.kind > Sign::Kind::report || after == accounts.begin()) return false;
  if (std::prev(after)->second >=
      (sign.kind == Sign::Kind::report ? Account::servers : Account::data))
    return true;
  return sign.kind == Sign::Kind::error &&
         std::any_of(std::ranges::prev(after, records_apart + 1, accounts.begin()),
                     std::ranges::next(after, records_apart, accounts.end()),
                     [](const auto& entry) { return entry.second == Account::error; });
}

}  // namespace

std::optional<Sign> first_unread_sign(const Survey& survey, const Rules& rules) {
  for (std::size_t i = 0; i < survey.blocks().size(); ++i) {
    bool binary = false;
    bool has_any = false;
    std::size_t pieces = 0;
    survey.read_bytes(survey.blocks()[i], [&](std::string_view bytes) {
      binary |= bytes.find('\0') != std::string_view::npos;
      has_any |=
          ++pieces > 1 || parsers::sign_in(bytes, binary);  // A sign may lie across two pieces.
    });
    if (!has_any) continue;
    const Accounts accounts = accounts_of(survey, i, rules);
    std::optional<Sign> first;
    survey.read_lines(survey.blocks()[i], [&](std::string_view text, std::size_t number) {
      const std::optional<Sign::Kind> kind = first ? std::nullopt : parsers::sign_in(text, binary);
      if (kind && !is_accounted_for({*kind, {survey.name(), number}}, accounts))
        first = {*kind, {survey.name(), number}};
    });
    if (first) return first;
  }
  return std::nullopt;
}

}  // namespace unknot::reading
