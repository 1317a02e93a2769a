#include "linking/statement_index.hpp"

#include <algorithm>
#include <utility>

#include "locking/coverage.hpp"
#include "sql/parser.hpp"
#include "sql/prepared.hpp"

namespace unknot::linking {
namespace {

constexpr std::size_t shortest_cut = 250;  // Old servers print 300 bytes of a statement.

/// While the first of a string of statements runs, the server may print them all.
std::string_view running_part_of(const Transaction& side) {
  if (!contains(side.text(), ";")) return side.text();
  const std::vector<std::string_view> parts = sql::split_statements(side.text());
  return parts.size() > 1 && !sql::command_in(parts[0]) ? parts[0] : side.text();
}

bool is_cut(const Transaction& side, std::string_view running) {
  return side.statement_cut && running.size() == side.text().size();
}

/// A multi-row INSERT as one for each whole row that it shows.
std::vector<std::string> single_rows_of(std::string_view text) {
  const std::vector<sql::Token> tokens = sql::tokenize(text);
  const std::size_t keyword = sql::find_top_level(tokens, {"values", "value"});
  if (keyword == tokens.size() || !tokens[0].is_any({"insert", "replace"})) return {};
  const std::string_view head = sql::text_of(sql::Tokens(tokens).first(keyword + 1));
  std::vector<std::string> rows;
  sql::Tokens rest = sql::after(tokens, keyword + 1);
  while (!rest.empty() && rest[0].is("(") && sql::enclosed(rest).size() + 2 <= rest.size()) {
    const sql::Tokens row = rest.first(sql::enclosed(rest).size() + 2);
    rows.push_back(concat({head, " ", sql::text_of(row)}));
    rest = rest.subspan(row.size());
    if (!rest.empty() && rest[0].is(",")) rest = rest.subspan(1);
  }
  return rows;
}

bool has_programs(const Schema& schema) {
  return !schema.triggers.empty() || !schema.routines.empty();
}

}  // namespace

bool is_printed_for(const Transaction& side, std::string_view sent) {
  const std::string_view text = running_part_of(side);
  const auto starts = [](std::string_view start, std::string_view whole) {
    return sql::same_statement(sql::signature_of(start, true), true, sql::signature_of(whole));
  };
  // performance_schema keeps 1024 bytes.
  if (sent.ends_with("...") && sent.size() >= shortest_cut && sent.size() <= text.size())
    return starts(sent.substr(0, sent.size() - 3), text);
  return sql::same_statement(sql::signature_of(text), false, sql::signature_of(sent)) ||
         ((is_cut(side, text) || text.size() >= shortest_cut) && starts(text, sent));
}

StatementIndex::StatementIndex(const Activity& activity) : activity_(activity) {
  std::unordered_map<std::uint64_t, Executions*> by_template;
  for (std::size_t id = 0; id < activity.transactions.size(); ++id) {
    const std::vector<AppStatement>& statements = activity.transactions[id].statements;
    for (std::size_t position = 0; position < statements.size(); ++position) {
      const sql::Prepared sent = activity_.model.prepare(statements[position].sql);
      const std::string& digest = sent.shared()->signature.digest;
      has_batches_ |= statements[position].batch != 0;
      if (digest.empty()) {
        wildcards_.push_back({id, position});
        continue;
      }
      Executions*& alike = by_template[sent.shared()->id];
      if (alike == nullptr) alike = &by_digest_[digest];
      if (const std::optional<std::uint64_t> values = sent.value_digest()) {
        alike->by_values.add(*values, {id, position});
      } else {
        alike->with_placeholders.push_back({id, position});
      }
    }
  }
  for (auto& entry : by_digest_) entry.second.by_values.sort();
}

Places StatementIndex::find(const Transaction& printed) const {
  if (const auto known = hot_.find(std::string(printed.text())); known != hot_.end())
    return known->second;
  const std::string_view text = running_part_of(printed);
  std::vector<Place> found;
  if (!is_cut(printed, text)) found = find_text(text, false);
  if (found.empty() && (is_cut(printed, text) || text.size() >= shortest_cut))
    found = find_text(text, true);
  if (has_batches_) append(found, find_rewritten(printed));
  const bool by_its_text = !found.empty() || !has_programs(activity_.model.catalog().schema());
  if (found.empty()) found = find_triggering(printed);
  found.insert(found.end(), wildcards_.begin(), wildcards_.end());
  std::ranges::sort(found);
  found.erase(std::ranges::unique(found).begin(), found.end());
  Places places = std::make_shared<const std::vector<Place>>(std::move(found));
  if (by_its_text && places->size() >= hot_places) hot_.emplace(printed.text(), places);
  return places;
}

std::vector<Place> StatementIndex::find_text(std::string_view text, bool cut) const {
  std::vector<Place> found;
  const sql::Signature wanted = sql::signature_of(text, cut);
  if (!cut) {
    if (const auto alike = by_digest_.find(wanted.digest); alike != by_digest_.end())
      collect(alike->second, wanted, false, found);
    return found;
  }
  for (const auto& [key, alike] : by_digest_) {
    if (key.starts_with(wanted.digest)) collect(alike, wanted, true, found);
  }
  return found;
}

/// With rewriteBatchedStatements the driver makes one INSERT of a batch. Any of its entries may be
/// the one that waits.
std::vector<Place> StatementIndex::find_rewritten(const Transaction& printed) const {
  const std::vector<std::string> rows = single_rows_of(printed.text());
  if (rows.size() < 2) return {};
  std::vector<Place> found;
  for (const Place& first : find_text(rows[0] + " )", true)) {  // A cut loses its last token.
    const std::size_t count = activity_.transactions[first.transaction].statements.size();
    std::vector<Place> entries;
    for (Place next = first;
         next.position < count && at(first).batch != 0 && at(next).batch == at(first).batch;
         ++next.position) {
      const bool fits = entries.size() < rows.size()
                            ? sql::same_statement(sql::signature_of(rows[entries.size()]), true,
                                                  sql::signature_of(at(next).sql))
                            : printed.statement_cut;
      if (!fits) break;
      entries.push_back(next);
    }
    if (entries.size() >= rows.size()) append(found, std::move(entries));
  }
  return found;
}

/// While a trigger or a routine runs, the server prints its statement, which no application sent.
std::vector<Place> StatementIndex::find_triggering(const Transaction& printed) const {
  const Schema& schema = activity_.model.catalog().schema();
  if (!has_programs(schema) || !printed.waits_for) return {};
  const std::string digest = sql::signature_of(printed.text(), true).digest;
  std::vector<std::string> programs;
  const auto add_if_it_has_it = [&](const auto& program) {
    if (!digest.empty() && contains(sql::signature_of(program.body).digest, digest))
      programs.push_back(program.name);
  };
  std::ranges::for_each(schema.triggers, add_if_it_has_it);
  std::ranges::for_each(schema.routines, add_if_it_has_it);
  std::vector<Place> found;
  const auto is_theirs = [&](const locking::Access& access) {
    return access.program != nullptr && has(programs, access.program->name());
  };
  for (const auto& [key, alike] : by_digest_) {
    const std::span executions = alike.by_values.all();
    if (programs.empty() || executions.empty() ||
        std::ranges::none_of(
            activity_.model.plan(at(executions[0].second), activity_.session).plan->accesses,
            is_theirs))
      continue;
    for (const auto& entry : executions) {
      const locking::PlannedStatement sent =
          activity_.model.plan(at(entry.second), activity_.session);
      if (locking::may_wait_for(sent, *printed.waits_for)) found.push_back(entry.second);
    }
  }
  return found;
}

StatementIndex::Frequency StatementIndex::frequency_of(Place place) const {
  constexpr double unseen = 0.1;  // Values that no other execution has are not impossible.
  sql::Signature signature;
  activity_.model.prepare(at(place).sql).read_signature(signature);
  const auto alike = by_digest_.find(signature.digest);
  if (alike == by_digest_.end()) return {wildcards_.size()};
  const auto& [by_values, with_placeholders] = alike->second;
  const std::size_t all = by_values.all().size();
  const std::size_t same = by_values.with(sql::value_digest(signature)).size();
  Frequency frequency{all + with_placeholders.size()};
  if (same > 0 && !signature.values.empty())
    frequency.share = (static_cast<double>(same - 1) + unseen) / static_cast<double>(all);
  return frequency;
}

void StatementIndex::collect(const Executions& alike, const sql::Signature& wanted, bool cut,
                             std::vector<Place>& found) const {
  std::string_view last_text;  // Hot statements repeat to the letter.
  sql::Signature sent;
  bool fits = false;
  const auto add_if_it_fits = [&](const Place& place) {
    const std::string& text = at(place).sql;
    if (std::exchange(last_text, text) != text) {
      activity_.model.prepare(text).read_signature(sent);
      fits = sql::same_statement(wanted, cut, sent);
    }
    if (fits) found.push_back(place);
  };
  std::ranges::for_each(alike.with_placeholders, add_if_it_fits);
  const std::span same_values = !cut && sql::has_exact_values(wanted)
                                    ? alike.by_values.with(sql::value_digest(wanted))
                                    : alike.by_values.all();
  for (const auto& entry : same_values) add_if_it_fits(entry.second);
}

}  // namespace unknot::linking
