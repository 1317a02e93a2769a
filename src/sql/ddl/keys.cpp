#include "sql/ddl/keys.hpp"

#include <fmt/core.h>

#include "sql/ddl/columns.hpp"

namespace unknot::sql::ddl {
namespace {

constexpr std::string_view reference_infix = "_ibfk_";

bool is_large(const Column& column) {
  return column.type.ends_with("text") || column.type.ends_with("blob");
}

/// A prefix that is as long as its column is none. False if a column is missing.
bool fit_to_columns(DraftKey& key, TableDraft& table, DdlSession& session) {
  for (IndexPart& part : key.parts) {
    if (part.column.empty()) continue;
    Column* column = named(table.columns, part.column);
    if (column == nullptr) {
      session.problems.push_back(fmt::format("there is no column {}", code(part.column)));
      return false;
    }
    part.column = column->name;
    const bool is_string =
        column->family == TypeFamily::text || column->family == TypeFamily::binary;
    const bool is_whole = !is_string || (!is_large(*column) && part.prefix >= column->size(0, 1));
    if (is_whole && column->family != TypeFamily::other) part.prefix = 0;
    if (key.name == "PRIMARY") column->nullable = false;
  }
  return true;
}

/// MariaDB takes a key on the whole of a TEXT. It cuts the column short, or if the key is unique
/// keeps a hash, which has no direction.
void fit_to_large_columns(DraftKey& key, const TableDraft& table) {
  for (IndexPart& part : key.parts) {
    const Column* column = named(table.columns, part.column);
    if (!key.is_btree || column == nullptr || !is_large(*column) || part.prefix > 0) continue;
    if (!key.unique) part.prefix = longest_prefix(*column);
    for (IndexPart& each : key.parts) each.descending &= !key.unique;
  }
}

bool is_served_by(const DraftKey& key, const DraftKey& other, bool mariadb) {
  return key.implied && other.is_btree && !other.rank.is_hash &&
         key.parts.size() <= other.parts.size() &&
         std::equal(key.parts.begin(), key.parts.end(), other.parts.begin(),
                    [&](const IndexPart& a, const IndexPart& b) {
                      return a.column == b.column && a.prefix == b.prefix &&
                             (mariadb || a.descending == b.descending);
                    });
}

/// The server compares a key only until it meets the first with which it overlaps. Of two implied
/// keys that are alike, the later one stays.
void add_unless_served(DraftKey key, std::vector<DraftKey>& keys, bool mariadb) {
  const auto rival = std::ranges::find_if(keys, [&](const DraftKey& other) {
    return is_served_by(other, key, mariadb) || is_served_by(key, other, mariadb);
  });
  if (rival != keys.end()) {
    if (!is_served_by(*rival, key, mariadb)) return;
    keys.erase(rival);
  }
  keys.push_back(std::move(key));
}

std::string name_for(const DraftKey& key, const std::vector<DraftKey>& keys) {
  const std::string stem = key.parts[0].column.empty() ? "functional_index" : key.parts[0].column;
  std::string name = stem;
  for (int n = 2; named(keys, name) != nullptr || equal_ignoring_case(name, "primary"); ++n)
    name = fmt::format("{}_{}", stem, n);
  return name;
}

}  // namespace

DraftKey::Rank rank_of(const Index& key, const std::vector<Column>& columns) {
  DraftKey::Rank rank{.is_not_unique = !key.unique};
  if (!key.unique) return rank;
  rank.is_secondary = key.name != "PRIMARY";
  for (const IndexPart& part : key.parts) {
    const Column* column = named(columns, part.column);
    rank.is_hash |= column != nullptr && is_large(*column) && part.prefix == 0;
    rank.has_null |= column == nullptr || column->nullable;
    rank.has_prefix |= part.prefix > 0;
  }
  rank.has_prefix &= !rank.is_hash;
  return rank;
}

void add_keys(std::vector<DraftKey> keys, TableDraft& table, DdlSession& session) {
  std::vector<DraftKey> all = std::move(table.keys);
  append(all, std::move(keys));
  std::vector<DraftKey> kept;
  for (DraftKey& key : all) {
    if (!fit_to_columns(key, table, session)) continue;
    if (session.server().mariadb) fit_to_large_columns(key, table);
    // Before a later primary key makes its columns NOT NULL.
    key.rank = rank_of(key, table.columns);
    key.rank.is_not_btree = !key.is_btree;
    add_unless_served(std::move(key), kept, session.server().mariadb);
  }
  table.keys.clear();
  for (DraftKey& key : kept) {
    if (key.name.empty()) key.name = name_for(key, table.keys);
    if (named(table.keys, key.name) == nullptr) {
      table.keys.push_back(std::move(key));
    } else {
      session.problems.push_back(fmt::format("there is an index {} already", code(key.name)));
    }
  }
}

int last_reference_number(const TableDraft& table) {
  const std::string stem = concat({table.name, reference_infix});
  int last = 0;
  for (const DraftReference& reference : table.references) {
    if (reference.name.starts_with(stem))
      last = std::max<int>(
          last, to_number<std::uint16_t>(reference.name.substr(stem.size())).value_or(0));
  }
  return last;
}

void add_references(std::vector<DraftReference> references, int last_number, TableDraft& table,
                    DdlSession& session) {
  if (!table.innodb) return;  // Other engines make the index, and forget the rest.
  for (DraftReference& reference : references) {
    if (reference.name.empty())
      reference.name = fmt::format("{}{}{}", table.name, reference_infix, ++last_number);
    bool is_complete = true;
    for (std::string& name : reference.columns) {
      const Column* column = named(table.columns, name);
      is_complete &= column != nullptr;
      if (column != nullptr) name = column->name;
    }
    if (named(table.references, reference.name) != nullptr) {
      session.problems.push_back(
          fmt::format("there is a foreign key {} already", code(reference.name)));
    } else if (is_complete) {  // Otherwise its index has been reported.
      table.references.push_back(std::move(reference));
    }
  }
}

void rename_references(TableDraft& table, const std::string& new_name) {
  for (DraftReference& reference : table.references) {
    if (reference.name.starts_with(concat({table.name, reference_infix})))
      reference.name.replace(0, table.name.size(), new_name);
  }
}

}  // namespace unknot::sql::ddl
