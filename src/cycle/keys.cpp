#include "cycle/keys.hpp"

#include <fmt/core.h>

#include <map>

#include "cycle/field_decoder.hpp"
#include "model/text.hpp"
#include "sql/ddl.hpp"
#include "sql/prepared.hpp"

namespace unknot::cycle {
namespace {

constexpr std::size_t system_fields = 2;  // A clustered record's transaction id and roll pointer.

std::optional<KeyPart> decode_part(const Field& field, const Column& column) {
  KeyPart part{.column = column.name, .quoted = is_quoted(column), .partial = field.partial};
  if (field.null) return part;
  part.value = decode_field(field.bytes(), column);
  if (!part.value && !field.partial) return std::nullopt;
  if (!part.value) part.value = "";
  return part;
}

/// The columns that follow the index's own in one of its records.
std::vector<std::string> trailing_columns(const Table& table, const Index& index) {
  const Index* clustered = table.clustered_index();
  std::vector<std::string> names;
  if (&index == clustered) {
    for (const Column& column : table.columns) {
      if (column.stored) names.push_back(column.name);
    }
  } else if (clustered != nullptr) {
    names = clustered->columns();
  }
  std::erase_if(names, [&](const std::string& name) {
    return std::ranges::any_of(index.parts, [&](const IndexPart& part) {
      return part.prefix == 0 && equal_ignoring_case(part.column, name);
    });
  });
  return names;
}

/// Null if the record cannot be of this index.
std::shared_ptr<const Key> decode_with(const Record& record, const Table& table,
                                       const Index& index) {
  Key key;
  for (std::size_t i = 0; i < std::min(index.parts.size(), record.fields.size()); ++i) {
    const Column* column = table.column(index.parts[i].column);
    if (column == nullptr) return nullptr;
    const auto part = decode_part(record.fields[i], *column);
    if (!part) return nullptr;
    // A value that is shorter than the prefix is whole.
    key.parts.emplace_back(*part).prefix =
        index.parts[i].prefix > 0 && std::ssize(record.fields[i].bytes()) >= index.parts[i].prefix;
  }
  std::size_t at = index.parts.size() + (&index == table.clustered_index() ? system_fields : 0);
  for (const std::string& name : trailing_columns(table, index)) {
    const Column* column = table.column(name);
    const auto part = column != nullptr && at < record.fields.size()
                          ? decode_part(record.fields[at++], *column)
                          : std::nullopt;
    if (!part) break;  // After an instant ALTER the row's order is not the table's.
    key.rest.push_back(*part);
  }
  return std::make_shared<Key>(std::move(key));
}

/// The types that a field may be of, the likeliest first; but for the sign of an integer.
struct Guess {
  Column column;
  std::size_t size;                ///< 0 for any.
  std::string_view first_bytes{};  ///< If any, those with which it can start.
};

const std::vector<Guess>& guesses() {
  static const std::vector<Guess> all = [] {
    // A date is believed only in the years 2000 to 2099.
    std::vector<Guess> list{{sql::make_column("", "char"), 0}, {sql::make_column("", "date"), 3}};
    for (const int digits : {0, 3, 6})
      list.push_back({sql::make_column("", "datetime", {digits}),
                      5U + static_cast<std::size_t>((digits + 1) / 2), "\x99\x9a"});
    list.push_back({sql::make_column("", "datetime", {0}), 8});

    for (const bool is_unsigned : {false, true}) {
      for (const auto& [type, size] : {std::pair{"tinyint", 1U},
                                       {"smallint", 2U},
                                       {"mediumint", 3U},
                                       {"int", 4U},
                                       {"bigint", 8U}})
        list.emplace_back(Guess{sql::make_column("", type), size}).column.is_unsigned = is_unsigned;
    }
    list.push_back({sql::make_column("", "binary"), 0});
    return list;
  }();
  return all;
}

std::optional<std::string> read_as(const Field& field, const Guess& guess) {
  const TypeFamily family = guess.column.family;
  const std::string_view bytes = field.bytes();
  if (!guess.first_bytes.empty() && !has(guess.first_bytes, bytes[0])) return std::nullopt;
  if (family == TypeFamily::text && !is_readable(bytes) &&
      !(field.partial && is_readable(bytes.substr(0, 8))))
    return std::nullopt;
  std::optional<std::string> value = decode_field(bytes, guess.column);
  const bool is_date = value && family != TypeFamily::text && is_quoted(guess.column);
  if (is_date &&
      !(value->starts_with("20") && parse_timestamp((*value + " 00:00:00").substr(0, 19))))
    value.reset();
  return value;
}

/// The values of a report's statements that no field of a record has been taken for yet.
using Unclaimed = std::vector<const sql::Binding*>;

/// The column that is given `text`, or what starts with it; empty if there is none.
std::string_view claim(Unclaimed& bindings, std::string_view text, bool partial) {
  const auto match = std::ranges::find_if(bindings, [&](const sql::Binding* binding) {
    return partial ? binding->value.text.starts_with(text) : binding->value.text == text;
  });
  if (match == bindings.end() || text.empty()) return {};
  const std::string_view column = (*match)->column;
  std::erase_if(bindings, [&](const sql::Binding* binding) { return binding->column == column; });
  return column;
}

bool is_in_hex(const sql::Binding* binding) {
  return binding->value.text.starts_with("0x");
}

/// A reading that a statement's value bears out, or else the likeliest.
KeyPart guess_part(const Field& field, Unclaimed& bindings) {
  if (field.null) return {.column = std::string(claim(bindings, "NULL", false))};
  const bool looks_unsigned = field.size == 0 || static_cast<unsigned char>(field.room[0]) < 0x70;
  KeyPart part{.partial = field.partial};
  for (const Guess& guess : guesses()) {
    if (guess.size != 0 && (field.size != guess.size || field.partial)) continue;
    if (part.value && guess.column.family == TypeFamily::binary &&
        std::ranges::none_of(bindings, is_in_hex))
      break;
    std::optional<std::string> value = read_as(field, guess);
    if (!value) continue;
    const std::string_view column = claim(bindings, *value, field.partial);
    const bool likely =
        guess.column.family != TypeFamily::integer || guess.column.is_unsigned == looks_unsigned;
    if (column.empty() && (part.value || !likely)) continue;
    part.value = std::move(value);
    part.quoted = is_quoted(guess.column);
    part.column += column;
    if (!column.empty() || bindings.empty()) break;
  }
  return part;
}

/// A secondary record ends in the primary key, which is most often one column.
std::size_t guess_key_size(const Record& record, const Lock& lock) {
  const std::size_t count = record.fields.size();
  return record.clustered_key_size().value_or(
      lock.on_clustered_index() ? count : std::max<std::size_t>(count - 1, 1));
}

bool has_a_key(const Record& record) {
  return !record.fields.empty() && record.heap_no > Record::supremum;
}

Key guess_key(const Record& record, const Lock& lock, const sql::Row& clues) {
  Unclaimed bindings;
  bindings.reserve(clues.size());
  for (const sql::Binding& clue : clues) {
    if (!clue.column.empty()) bindings.push_back(&clue);
  }
  const std::size_t count = record.fields.size();
  const std::size_t key_size = guess_key_size(record, lock);
  Key key{.guessed = true};
  key.parts.reserve(key_size);
  for (std::size_t i = 0; i < key_size; ++i)
    key.parts.push_back(guess_part(record.fields[i], bindings));
  if (key_size + 1 == count && !record.clustered_key_size()) {
    key.rest.push_back(guess_part(record.fields.back(), bindings));
  }
  return key;
}

/// The values that a report's statements give to columns. Only a guess needs them, and most
/// reports are about one table.
class Clues {
 public:
  Clues(const Report& report, std::span<const locking::PlannedStatement> waiting)
      : report_(report), waiting_(waiting) {}

  const sql::Row& on(const std::string& table) {
    if (table_ == table) return bindings_;
    table_ = table;
    bindings_.clear();
    const auto add = [&](const sql::Prepared& statement) {
      if (has_name(statement.shared()->tables, table)) append(bindings_, statement.bindings());
    };
    for (const locking::PlannedStatement& planned : waiting_) add(planned.statement);
    for (const Transaction& transaction : std::span(report_.transactions).subspan(waiting_.size()))
      add(sql::Templates().prepare(transaction.text(), transaction.statement_cut));
    return bindings_;
  }

 private:
  const Report& report_;
  std::span<const locking::PlannedStatement> waiting_;
  std::optional<std::string> table_;
  sql::Row bindings_;
};

/// What one transaction holds is as a rule what another waits for.
std::shared_ptr<const Key> guessed_before(const Record& record, const Lock& lock,
                                          const Report& report) {
  const auto is_twin = [&](const Lock& other) {
    return other.records.size() == 1 && other.key() != nullptr && other.key()->guessed &&
           other.table == lock.table && other.index == lock.index &&
           other.record()->fields == record.fields;
  };
  for (const Transaction& transaction : report.transactions) {
    if (transaction.waits_for && is_twin(*transaction.waits_for))
      return transaction.waits_for->record()->key;
    if (!transaction.holds.empty() && is_twin(transaction.holds[0]))
      return transaction.holds[0].record()->key;
  }
  return nullptr;
}

/// A column that a statement names in one record is the same column in the lock's other records.
void share_column_names(Lock& lock) {
  if (lock.records.size() < 2) return;
  std::map<std::size_t, std::pair<std::string, bool>> known;
  for (const bool apply : {false, true}) {
    for (Record& record : lock.records) {
      for (std::size_t i = 0; record.key && i < record.key->parts.size(); ++i) {
        const KeyPart& part = record.key->parts[i];
        if (!part.column.empty()) known[i] = {part.column, part.quoted};
        // Only text reads the same whatever its type's size and sign.
        if (apply && known[i].second && part.quoted && part.column.empty())
          record.own_key().parts[i].column = known[i].first;
      }
    }
  }
}

/// Returns what is wrong with the schema, if anything.
std::string decode_lock(Lock& lock, const sql::Catalog& catalog, const Report& report,
                        Clues& clues) {
  const Table* table = catalog.table(lock.table, lock.schema.value_or(""));
  const Index* index = table != nullptr ? table->index(lock.index.value_or("")) : nullptr;
  std::string problem;
  for (Record& record : lock.records) {
    if (record.key || !has_a_key(record)) continue;
    if (index != nullptr) record.key = decode_with(record, *table, *index);
    if (record.key) continue;
    record.key = guessed_before(record, lock, report);
    if (!record.key)
      record.key = std::make_shared<Key>(guess_key(record, lock, clues.on(lock.table)));
    // The schema does not say what type an expression has.
    if (catalog.empty() ||
        (index != nullptr &&
         std::ranges::any_of(index->parts, &std::string::empty, &IndexPart::column)))
      continue;
    if (table == nullptr) {
      problem = fmt::format("the schema has no table {}", lock.table);
    } else if (lock.index != "GEN_CLUST_INDEX") {
      problem = fmt::format(
          "index {} of {} {}", lock.index.value_or(""), lock.table,
          index == nullptr ? "is not in the schema" : "has other types than the schema says");
    }
  }
  share_column_names(lock);
  return problem;
}

}  // namespace

std::vector<Warning> decode_keys(Report& report, const sql::Catalog& catalog,
                                 std::span<const locking::PlannedStatement> waiting) {
  std::vector<Warning> warnings;
  Clues clues(report, waiting);
  const auto decode = [&](Lock& lock) {
    const std::string problem = decode_lock(lock, catalog, report, clues);
    if (problem.empty()) return;
    warnings.push_back({"schema_mismatch", problem + ", so its keys are guesses", lock.source});
  };
  for (Transaction& transaction : report.transactions) {
    if (transaction.waits_for) decode(*transaction.waits_for);
    std::ranges::for_each(transaction.holds, decode);
  }
  return warnings;
}

std::optional<bool> same_row(const Lock& a, const Lock& b) {
  if (a.records.empty() || b.records.empty()) return std::nullopt;
  const bool a_is_row = a.records[0].clustered_key_size().has_value();
  const Record& row = a_is_row ? a.records[0] : b.records[0];
  const std::vector<Field>& entry = (a_is_row ? b : a).records[0].fields;
  const auto key_size = row.clustered_key_size();
  if (!key_size || entry.size() < 2) return std::nullopt;
  // A key column that the index has anyway is not repeated at its end.
  return std::ranges::all_of(std::span(row.fields).first(*key_size), [&](const Field& field) {
    return std::ranges::find(entry, field.bytes(), &Field::bytes) != entry.end();
  });
}

}  // namespace unknot::cycle
