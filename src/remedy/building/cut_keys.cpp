// The keys of a report's records, where the server printed only their first 30 bytes.

#include <fmt/core.h>

#include <ranges>

#include "remedy/building/history.hpp"

namespace unknot::remedy {
namespace {

void name_columns(Key& key, const Lock& lock, const Table& table) {
  const Index* index = table.index(lock.index.value_or(""));
  const Index* primary = table.clustered_index();
  for (std::size_t i = 0; i < key.parts.size(); ++i)
    key.parts[i].column = index != nullptr && i < index->parts.size() ? index->parts[i].column : "";
  if (key.rest.size() == 1)
    key.rest[0].column =
        primary != nullptr && primary->parts.size() == 1 ? primary->parts[0].column : "";
  for (std::vector<KeyPart>* parts : {&key.parts, &key.rest}) {
    for (KeyPart& part : *parts) {  // A guess at the type may be wrong.
      const Column* column = table.column(part.column);
      const bool is_number = to_number<long double>(part.value.value_or("0")).has_value();
      if (column != nullptr &&
          (column->family <= TypeFamily::floating ? !is_number
                                                  : is_number && !part.quoted && part.value))
        part.column.clear();
    }
  }
}

bool is_cut(const KeyPart& part) {
  return (part.partial || part.prefix) && part.quoted && !part.value.value_or("").empty();
}

std::vector<std::string> strings_in(std::string_view statement) {
  std::vector<std::string> strings;
  for (const sql::Token& token : sql::tokenize(statement)) {
    if (token.kind == sql::TokenKind::string) strings.push_back(token.unquoted());
  }
  return strings;
}

/// Generated ids, paths and URLs often start alike, so the start alone does not tell which literal
/// a record has. Its place on the page tells it from the others.
class KeyCompleter {
 public:
  KeyCompleter(const sql::Catalog& catalog, const Steps& statements) : catalog_(catalog) {
    for (const ParsedStep& step : statements) append(literals_, strings_in(step.step.text));
  }

  /// `own` are the literals of the statement that waits for the lock, if one does.
  void complete(Lock& lock, const std::vector<std::string>& own) {
    const Table* table = catalog_.table(lock.table, lock.schema.value_or(""));
    for (Record& record : table != nullptr ? std::span(lock.records) : std::span<Record>()) {
      if (!record.key) continue;
      Key& key = record.own_key();
      if (key.guessed) name_columns(key, lock, *table);
      if (std::ranges::none_of(key.parts, is_cut)) continue;
      Page& page = pages_[{lock.space, lock.page}];
      if (!page.contains(record.heap_no)) {
        complete_parts(key, lock, own, page);
        page[record.heap_no] = key;
      }
      key.parts = page.at(record.heap_no).parts;
    }
  }

  [[nodiscard]] const Remarks& assumptions() const { return assumptions_; }

 private:
  using Page = std::map<std::uint32_t, Key>;  ///< By heap number.

  void complete_parts(Key& key, const Lock& lock, const std::vector<std::string>& own,
                      const Page& page) {
    const auto is_taken = [&] {
      return std::ranges::any_of(page | std::views::values, [&](const Key& other) {
        return other.parts == key.parts && (lock.on_clustered_index() || other.rest == key.rest);
      });
    };
    // An INSERT waits at the record after its own.
    const bool follows = lock.kind == LockKind::insert_intention;
    for (KeyPart& part : key.parts) {
      if (!is_cut(part)) continue;
      const std::string start = part.value.value_or("");
      const bool is_worth_telling = lock.waiting && part.partial;
      const auto starts_so = [&](const std::string& literal) { return literal.starts_with(start); };
      const auto fits = [&](const std::string& literal) {
        part.value = literal;
        return starts_so(literal) && !is_taken();
      };
      const bool is_past_own = follows && part.partial && std::ranges::any_of(own, starts_so);
      part.partial = part.prefix = false;
      const bool found =
          !is_past_own && (std::ranges::any_of(own, fits) || std::ranges::any_of(literals_, fits));
      if (!found) part.value = is_past_own ? start + "z" : start;
      for (char last = 'a'; !found && last < 'z' && is_taken(); ++last) part.value = start + last;
      if (is_worth_telling) {
        add_once(assumptions_,
                 fmt::format("the server cut the key {} short; {}", part.column,
                             found ? "a statement has the rest" : "the rest is made up"));
      }
    }
  }

  const sql::Catalog& catalog_;
  std::vector<std::string> literals_;
  std::map<std::pair<std::uint64_t, std::uint64_t>, Page> pages_;
  Remarks assumptions_;
};

}  // namespace

Remarks complete_keys(Report& report, const sql::Catalog& catalog, const Steps& statements) {
  KeyCompleter completer(catalog, statements);
  // The awaited ones first, since a statement says which they are.
  for (Transaction& side : report.transactions) {
    if (side.waits_for) completer.complete(*side.waits_for, strings_in(side.text()));
  }
  for (Transaction& side : report.transactions) {
    for (Lock& lock : side.holds) completer.complete(lock, {});
  }
  return completer.assumptions();
}

}  // namespace unknot::remedy
