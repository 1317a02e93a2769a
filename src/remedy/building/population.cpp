#include "remedy/building/population.hpp"

#include "remedy/trees.hpp"
#include "sql/collation.hpp"
#include "workload/relations.hpp"

namespace unknot::remedy {
namespace {

bool is_within(const sql::Row& cells, const locking::KeyRange& bounds, const Table& table) {
  return std::ranges::all_of(bounds, [&](const locking::Comparison& bound) {
    const sql::Value* value = value_in(cells, bound.column);
    const Column* column = table.column(bound.column);
    return value == nullptr || column == nullptr || within(*value, bound, *column) == *value;
  });
}

/// Whether a unique key that `cells` has in full is another in `row`.
bool has_another_key(const WantedRow& row, const sql::Row& cells) {
  return std::ranges::any_of(row.table->indexes, [&](const Index& index) {
    sql::Row key = cells;
    std::erase_if(key, [&](const sql::Binding& cell) { return !index.has_column(cell.column); });
    return index.unique && !key.empty() &&
           (key.size() == index.parts.size() || value_in(key, index.parts[0].column) != nullptr) &&
           !agree(key, row.cells(), *row.table);
  });
}

bool shares_a_value(const WantedRow& row, const sql::Row& cells, const locking::KeyRange& bounds) {
  const sql::Row own = row.cells();
  return cells == own || std::ranges::any_of(own, [&](const sql::Binding& cell) {
           const bool bounded =
               std::ranges::find(bounds, cell.column, &locking::Comparison::column) != bounds.end();
           return row.table->has_index_on(cell.column) &&
                  (value_in(cells, cell.column) != nullptr || (cells.empty() && bounded));
         });
}

sql::Row finished(const WantedRow& row, const ValueMaker& values) {
  const Table& table = *row.table;
  const int serial =
      row.serial < ValueMaker::first_filler ? row.serial : row.serial + values.fillers() + 1;
  sql::Row cells = row.cells();
  const std::size_t given = cells.size();
  for (const sql::Expression* guard : row.guards) satisfy(*guard, table, cells);
  // A guard says nothing of the keys that an index is to keep apart.
  cells.erase(std::remove_if(cells.begin() + static_cast<std::ptrdiff_t>(given), cells.end(),
                             [&](const sql::Binding& cell) {
                               return std::ranges::any_of(table.indexes, [&](const Index& index) {
                                 return index.unique && index.has_column(cell.column);
                               });
                             }),
              cells.end());
  for (const locking::Comparison& bound : row.bounds) {
    const Column* column = table.column(bound.column);
    if (column != nullptr && value_in(cells, bound.column) == nullptr)
      cells.push_back({bound.column, values.distinct(table, *column, serial)});
    for (sql::Binding& cell : std::span(cells).subspan(given)) {
      if (cell.column == bound.column && column != nullptr)
        cell.value = within(cell.value, bound, *column);
    }
  }
  for (const sql::Binding& avoided : row.avoided) {
    const Column* column = table.column(avoided.column);
    if (column == nullptr || column->family != TypeFamily::enumeration ||
        value_in(cells, avoided.column) != nullptr)
      continue;
    const sql::Value first = values.distinct(table, *column, 0);
    cells.push_back(
        {avoided.column, first == avoided.value ? values.distinct(table, *column, 1) : first});
  }
  return values.completed(table, cells, serial);
}

/// Its indexed values, but for those of a unique key; the same columns for every row of a table.
sql::Row what_others_can_share(const WantedRow& row, const ValueMaker& values) {
  const sql::Row all = finished(row, values);
  sql::Row shared;
  for (const Column& column : row.table->columns) {
    const bool tells_apart = std::ranges::any_of(row.table->indexes, [&](const Index& index) {
      return index.unique && equal_ignoring_case(index.parts.back().column, column.name);
    });
    const sql::Value* value = value_in(all, column.name);
    if (value != nullptr && row.table->has_index_on(column.name) && !tells_apart)
      shared.push_back({lowered(column.name), *value});
  }
  return shared;
}

}  // namespace

sql::Row WantedRow::cells() const {
  sql::Row all = firm;
  for (const sql::Binding& cell : soft) {
    if (value_in(all, cell.column) == nullptr) all.push_back(cell);
  }
  return all;
}

bool agree(const sql::Row& a, const sql::Row& b, const Table& table) {
  return std::ranges::all_of(a, [&](const sql::Binding& cell) {
    const sql::Value* other = value_in(b, cell.column);
    return other == nullptr || *other == cell.value ||
           sql::same_value(cell.value, *other, table.column(cell.column));
  });
}

void merge(WantedRow& row, const sql::Row& cells, const locking::KeyRange& bounds) {
  for (const sql::Binding& cell : cells) {
    if (value_in(row.firm, cell.column) == nullptr && !has(row.avoided, cell))
      row.firm.push_back(cell);
  }
  // A statement has moved it out of its own range, as a rule by little.
  for (const locking::Comparison& bound : bounds) {
    const auto cell = std::ranges::find(row.soft, bound.column, &sql::Binding::column);
    const Column* column = row.table->column(bound.column);
    if (cell != row.soft.end() && column != nullptr)
      cell->value = within(cell->value, bound, *column);
  }
  append(row.bounds, bounds);
}

bool can_become(const WantedRow& row, const sql::Row& cells, const locking::KeyRange& bounds) {
  return agree(cells, row.firm, *row.table) && is_within(row.firm, bounds, *row.table) &&
         !has_another_key(row, cells);
}

bool may_be(const WantedRow& row, const sql::Row& cells, const locking::KeyRange& bounds) {
  const sql::Row own = row.cells();
  return agree(cells, own, *row.table) && is_within(own, bounds, *row.table);
}

bool share_a_unique_key(const sql::Row& a, const sql::Row& b, const Table& table) {
  return std::ranges::any_of(table.indexes, [&](const Index& index) {
    return index.unique && std::ranges::all_of(index.parts, [&](const IndexPart& part) {
             const sql::Value* x = value_in(a, part.column);
             const sql::Value* y = value_in(b, part.column);
             return x != nullptr && y != nullptr && x->kind != sql::Value::Kind::null &&
                    sql::same_value(*x, *y, table.column(part.column));
           });
  });
}

sql::Row cells_of(const Record& record) {
  if (!record.key) return {};
  sql::Row cells = locking::row_of(record.key->parts);
  for (sql::Binding& cell : locking::row_of(record.key->rest)) {
    if (value_in(cells, cell.column) == nullptr) cells.push_back(std::move(cell));
  }
  return cells;
}

WantedRow* Population::with_key_of(const Table& table, const sql::Row& cells) {
  const auto found = std::ranges::find_if(rows, [&](const WantedRow& row) {
    return row.table == &table && share_a_unique_key(row.cells(), cells, table);
  });
  return found == rows.end() ? nullptr : &*found;
}

WantedRow* Population::add(const Lock& lock, const Record& record) {
  const Table* table = catalog_.table(lock.table);
  sql::Row cells = cells_of(record);
  if (table != nullptr)
    std::erase_if(cells, [&](const sql::Binding& cell) {
      return (!table->has_index_on(cell.column) && !searched.contains(cell.column)) ||
             !cell.value.known();
    });
  if (table == nullptr || cells.empty()) return nullptr;
  WantedRow* row = with_key_of(*table, cells);
  if (row == nullptr) row = &rows.emplace_back(WantedRow{table, ++counts_[table]});
  row->dumped = true;
  row->deleted |= record.deleted;
  const Index* primary = table->clustered_index();
  for (const sql::Binding& cell : cells) {
    const bool is_firm =
        !lock.on_clustered_index() || primary == nullptr || primary->has_column(cell.column);
    if (record.deleted && is_firm)
      std::erase_if(row->firm, [&](const sql::Binding& old) { return old.column == cell.column; });
    if (sql::Row& part = is_firm ? row->firm : row->soft; value_in(part, cell.column) == nullptr)
      part.push_back(cell);
  }
  return row;
}

WantedRow& Population::add(const Table& table, sql::Row cells, const locking::KeyRange& bounds,
                           const std::vector<WantedRow*>& preferred) {
  std::erase_if(cells, [&](const sql::Binding& cell) {
    return !cell.value.known() || table.column(cell.column) == nullptr;
  });
  WantedRow* row = with_key_of(table, cells);
  for (WantedRow* other : preferred) {
    if (row == nullptr && other->table == &table && can_become(*other, cells, bounds)) row = other;
  }
  for (WantedRow& other : rows) {
    if (row == nullptr && other.table == &table && may_be(other, cells, bounds) &&
        shares_a_value(other, cells, bounds))
      row = &other;
  }
  if (row == nullptr) row = &rows.emplace_back(WantedRow{&table, ++counts_[&table]});
  merge(*row, cells, bounds);
  return *row;
}

std::vector<std::pair<const Table*, sql::Row>> Population::parents_of(const WantedRow& row) const {
  std::vector<std::pair<const Table*, sql::Row>> parents;
  const sql::Row cells = row.cells();
  for (const ForeignKey& key : row.table->foreign_keys) {
    sql::Row referred;
    for (std::size_t i = 0; i < std::min(key.columns.size(), key.parent_columns.size()); ++i) {
      const sql::Value* value = value_in(cells, key.columns[i]);
      if (value != nullptr && value->kind != sql::Value::Kind::null)
        referred.push_back({lowered(key.parent_columns[i]), *value});
    }
    if (const Table* parent = catalog_.table(key.parent);
        parent != nullptr && referred.size() == key.columns.size())
      parents.emplace_back(parent, std::move(referred));
  }
  return parents;
}

std::vector<WantedRow*> Population::rows_of(const Table& table) {
  std::vector<WantedRow*> own;
  for (WantedRow& row : rows) {
    if (row.table == &table) own.push_back(&row);
  }
  return own;
}

void Population::relate_to_parents() {
  for (WantedRow& row : rows) {
    for (const ForeignKey& key : row.table->foreign_keys) {
      const Table* parent = catalog_.table(key.parent);
      if (parent == nullptr || parent == row.table || key.parent_columns.size() != 1 ||
          rows_of(*parent).empty() || value_in(row.cells(), key.columns.at(0)) != nullptr)
        continue;
      const sql::Row named = rows_of(*parent)[0]->cells();
      if (const sql::Value* value = value_in(named, key.parent_columns[0]))
        row.firm.push_back({lowered(key.columns[0]), *value});
    }
  }
}

void Population::add_undeclared_parents(const WantedRow& row) {
  for (const auto& [column, value] : row.cells()) {
    const Table* parent = workload::parent_by(*row.table, column, catalog_);
    if (parent != nullptr && value.kind != sql::Value::Kind::null)
      add(*parent, {{workload::domain_of(*row.table, column, catalog_).column, value}});
  }
}

void Population::add_roots() {
  for (const Table& holder : catalog_.schema().tables) {
    const Table* nodes = nodes_of(holder, catalog_);
    if (nodes == nullptr || tree_of(*nodes).root.empty()) continue;
    const Table& table = *nodes;
    const Tree tree = tree_of(table);
    std::vector<sql::Row> roots;
    for (const WantedRow* row : rows_of(table)) {
      const sql::Row cells = row->cells();
      sql::Row root = tree.root;
      if (const sql::Value* scope = value_in(cells, tree.scope))
        root.push_back({tree.scope, *scope});
      add_once(roots, root);
    }
    for (sql::Row& root : roots) {
      const auto is_it = [&](const WantedRow* row) {
        return std::ranges::all_of(
            root, [&](const sql::Binding& cell) { return has(row->cells(), cell); });
      };
      if (std::ranges::none_of(rows_of(table), is_it))
        rows.push_back({&table, ++counts_[&table], std::move(root)});
    }
  }
}

void Population::add_parents() {
  constexpr std::size_t max_rows = 2000;
  // A parent is added at the end, and may have parents in turn.
  for (std::size_t done = 0; done < std::min(rows.size(), max_rows); ++done) {
    for (const auto& [parent, key] : parents_of(rows[done])) add(*parent, key);
    add_undeclared_parents(rows[done]);
  }
}

std::vector<std::string> Population::inserts_into(const Table& table, const ValueMaker& values) {
  std::vector<std::string> statements;
  for (const WantedRow* row : rows_of(table)) {
    if (!row->absent)
      statements.push_back(sql::to_sql(insert_of(table.name, {finished(*row, values)})));
  }
  std::vector<sql::Row> others;
  others.reserve(static_cast<std::size_t>(values.fillers()));
  std::vector<sql::Row> likenesses;
  for (const WantedRow* model : models) {
    if (model->table == &table) likenesses.push_back(what_others_can_share(*model, values));
  }
  if (likenesses.empty()) likenesses.emplace_back();
  for (int i = 0; i < values.fillers(); ++i) {
    const sql::Row& like = likenesses[static_cast<std::size_t>(i) % likenesses.size()];
    others.push_back(values.completed(table, like, ValueMaker::first_filler + i));
  }
  sql::Statement fillers = insert_of(table.name, others);
  fillers.ignores = true;
  statements.push_back(sql::to_sql(fillers));
  return statements;
}

void Population::drop_children(const WantedRow& parent, const std::set<const WantedRow*>& written) {
  for (const auto& [child, key] : catalog_.references_to(*parent.table)) {
    if (key->on_delete != ReferenceAction::restrict) continue;
    for (WantedRow* row : rows_of(*child)) {
      if (row->dumped || written.contains(row)) continue;
      for (const auto& [table, referred] : parents_of(*row))
        row->absent |= table == parent.table && with_key_of(*table, referred) == &parent;
    }
  }
}

void Population::drop_invalid() {
  for (auto row = rows.begin(); row != rows.end(); ++row) {
    for (const auto& [parent, key] : parents_of(*row)) {
      const WantedRow* found = with_key_of(*parent, key);
      row->absent |= found != nullptr && found->absent && !row->dumped;
    }
    row->absent |= std::any_of(rows.begin(), row, [&](const WantedRow& earlier) {
      return !earlier.absent && earlier.table == row->table &&
             share_a_unique_key(earlier.cells(), row->cells(), *row->table);
    });
  }
}

}  // namespace unknot::remedy
