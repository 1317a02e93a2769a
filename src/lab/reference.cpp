#include "lab/reference.hpp"

#include <fmt/core.h>

#include "model/text.hpp"
#include "sql/outline.hpp"
#include "sql/parser.hpp"

namespace unknot::lab {
namespace {

std::multiset<std::optional<std::string>> column_of(const std::vector<ResultRow>& rows,
                                                    std::size_t column) {
  std::multiset<std::optional<std::string>> values;
  for (const ResultRow& row : rows) values.insert(row[column]);
  return values;
}

std::vector<sql::Statement> statements_of(const Scenario& scenario) {
  std::vector<sql::Statement> statements = stored_statements_of(scenario);
  for (const Actor& actor : scenario.actors) {
    for (const TransactionSteps& transaction : actor.transactions) {
      for (const Step& step : transaction) statements.push_back(sql::parse_statement(step.text));
    }
  }
  return statements;
}

std::string shown(const std::optional<std::string>& value) {
  if (!value) return "NULL";
  return is_readable(*value) ? *value : "0x" + to_hex(*value);
}

}  // namespace

SerialResults::SerialResults(const Scenario& scenario, const TableContents& initial,
                             const TableContents& after_one,
                             const std::vector<TableContents>& serial_runs)
    : tables_(scenario.tables) {
  const std::vector<sql::Statement> statements = statements_of(scenario);
  for (const sql::Statement& statement : statements) {
    for (const std::string& column : sql::where_columns_of(statement)) searched_.insert(column);
  }
  for (std::size_t t = 0; t < tables_.size(); ++t) {
    const Table& table = tables_[t];
    std::vector<sql::Statement> writes = statements;
    std::erase_if(writes, [&](const sql::Statement& s) {
      return !s.writes() || !equal_ignoring_case(sql::main_table(s), table.name);
    });
    for (std::size_t c = 0; c < table.columns.size(); ++c) {
      const bool numbered =
          table.columns[c].auto_increment && std::ranges::any_of(writes, &sql::Statement::inserts);
      if (numbered || column_of(serial_runs.at(0).at(table.name), c) !=
                          column_of(serial_runs.at(1).at(table.name), c))
        ignored_.emplace(t, c);
    }
    const auto is_as_before = [&](const TableContents& run) {
      return run.at(table.name) == initial.at(table.name);
    };
    if (!writes.empty())
      find_blind_spots(t, writes,
                       is_as_before(after_one) && std::ranges::all_of(serial_runs, is_as_before));
  }
  initial_ = entries_of(initial);
  for (const TableContents& run : serial_runs) add_once(outcomes_, entries_of(run));
  is_idle_ = std::ranges::any_of(statements, &sql::Statement::writes) &&
             outcomes_ == std::vector{initial_} && entries_of(after_one) == initial_;
}

void SerialResults::find_blind_spots(std::size_t table,
                                     const std::vector<sql::Statement>& statements,
                                     bool unchanged) {
  const Table& written = tables_[table];
  if (unchanged)
    blind_spots_.push_back(
        fmt::format("no statement changes a row of {}, so its data cannot go wrong; it needs rows "
                    "that they match",
                    written.name));
  for (std::size_t c = 0; c < written.columns.size(); ++c) {
    const Column& column = written.columns[c];
    const bool assigned = std::ranges::any_of(statements, [&](const sql::Statement& statement) {
      return sql::assigns(statement, column.name);
    });
    const bool indexed = std::ranges::any_of(
        written.indexes, [&](const Index& index) { return has(index.columns(), column.name); });
    if (ignored_.contains({table, c}) && assigned) {
      blind_spots_.push_back(fmt::format("{}.{} differs from run to run, so it is not compared",
                                         written.name, column.name));
    }
    if (column.generated && column.expression.empty() &&
        (indexed || searched_.contains(lowered(column.name)))) {
      blind_spots_.push_back(
          fmt::format("{}.{} is not generated here, so its index and searches act otherwise; make "
                      "it a plain column and set it",
                      written.name, column.name));
    }
  }
}

/// A row is known by its primary key or, where that is left to the server, by all that it holds.
SerialResults::Entries SerialResults::entries_of(const TableContents& snapshot) const {
  Entries entries;
  for (std::size_t t = 0; t < tables_.size(); ++t) {
    const Table& table = tables_[t];
    const Index* primary = table.clustered_index();
    std::vector<std::size_t> key;
    for (std::size_t c = 0; primary != nullptr && c < table.columns.size(); ++c) {
      if (has(primary->columns(), table.columns[c].name)) key.push_back(c);
    }
    if (std::ranges::any_of(key, [&](std::size_t c) { return ignored_.contains({t, c}); }))
      key.clear();
    for (ResultRow row : snapshot.at(table.name)) {
      for (std::size_t c = 0; c < row.size(); ++c) {
        if (ignored_.contains({t, c})) row[c].reset();
      }
      ResultRow identity = key.empty() ? row : ResultRow();
      for (const std::size_t c : key) identity.push_back(row[c]);
      Entry& entry = entries[{t, identity}];
      entry.row = std::move(row);
      ++entry.count;
    }
  }
  return entries;
}

SerialResults::Label SerialResults::label(const Identity& identity, const ResultRow& row) const {
  const Table& table = tables_[identity.first];
  Label known_by;
  Label all;
  for (std::size_t c = 0; c < row.size(); ++c) {
    if (ignored_.contains({identity.first, c})) continue;
    all.emplace_back(table.columns[c].name, shown(row[c]));
    if (searched_.contains(lowered(table.columns[c].name))) known_by.push_back(all.back());
  }
  return known_by.empty() ? all : known_by;
}

void SerialResults::describe(const Identity& identity, const Entry& expected, const Entry& found,
                             std::vector<Miscount>& miscounts) const {
  const Table& table = tables_[identity.first];
  const Label key = label(identity, expected.count > 0 ? expected.row : found.row);
  if (expected.count != found.count) {
    miscounts.push_back({table.name, key, "", std::to_string(expected.count),
                         std::to_string(found.count),
                         static_cast<double>(found.count - expected.count)});
    return;
  }
  const auto before = initial_.find(identity);
  for (std::size_t c = 0; c < table.columns.size(); ++c) {
    if (expected.row[c] == found.row[c]) continue;
    const auto number = [&](const ResultRow& row) {
      return to_number<long double>(row[c].value_or("")).value_or(0);
    };
    // Taking too much from a stock is "over" as well.
    const bool counts_down =
        before != initial_.end() && number(expected.row) < number(before->second.row);
    const long double excess = table.columns[c].family <= TypeFamily::floating
                                   ? number(found.row) - number(expected.row)
                                   : 0;
    miscounts.push_back({table.name, key, table.columns[c].name, shown(expected.row[c]),
                         shown(found.row[c]), static_cast<double>(counts_down ? -excess : excess)});
  }
}

std::vector<Miscount> SerialResults::compare(const TableContents& found, bool per_key) const {
  const Entries actual = entries_of(found);
  const auto entry_in = [](const Entries& entries, const Identity& identity) {
    const auto entry = entries.find(identity);
    return entry == entries.end() ? Entry{} : entry->second;
  };
  std::optional<std::vector<Miscount>> nearest;
  for (const Entries& outcome : outcomes_) {
    if (outcome == actual) return {};
    Entries both = outcome;
    both.insert(actual.begin(), actual.end());
    std::vector<Miscount> miscounts;
    for (const auto& entry : both) {
      const Identity& identity = entry.first;
      const Entry is = entry_in(actual, identity);
      const auto agrees = [&](const Entries& other) { return entry_in(other, identity) == is; };
      if (!agrees(outcome) && !(per_key && std::ranges::any_of(outcomes_, agrees)))
        describe(identity, entry_in(outcome, identity), is, miscounts);
    }
    if (!nearest || miscounts.size() < nearest->size()) nearest = std::move(miscounts);
  }
  return nearest.value_or(std::vector<Miscount>());
}

}  // namespace unknot::lab
