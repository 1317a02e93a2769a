#include "sql/views.hpp"

#include <map>

#include "sql/outline.hpp"

namespace unknot::sql {
namespace {

/// Nothing if they are not known.
std::optional<std::vector<SelectItem>> items_of(const TableRef& table) {
  std::vector<std::string> names = table.column_aliases;
  if (table.definition != nullptr) {
    for (const Column& column : table.definition->columns) {
      if (!column.invisible) names.push_back(column.name);
    }
  } else if (names.empty() && !table.query.empty()) {
    for (const auto& [expression, alias] : table.query[0].items)
      names.push_back(alias.empty() ? expression.name : alias);
  }
  if (names.empty() || has(names, "")) return std::nullopt;
  std::vector<SelectItem> items;
  for (const std::string& name : names) {
    items.push_back({column(name)});
    items.back().expression.source = table.id;
  }
  return items;
}

/// Each of its rows is one row of its join.
bool can_be_merged(const Query& view) {
  const auto is_plain = [](const SelectItem& item) {
    bool plain = true;
    walk(item.expression, {.expression = [&](const Expression& part) {
           plain &=
               part.query.empty() && !(part.is(Expression::Kind::keyword) && part.name == "OVER");
         }});
    return plain;
  };
  return view.branches.empty() && view.with.empty() && !view.from.empty() && !view.distinct &&
         !aggregates(view) && !view.having && !view.limit &&
         std::ranges::all_of(view.items, is_plain);
}

class ViewMerger {
 public:
  ViewMerger(Statement& statement, const std::vector<ViewUse>& views)
      : statement_(statement), views_(views) {}

  bool merge() {
    if (is_view(statement_.into)) {
      merge_in(statement_.into.query[0]);
      if (!merge_target_of_insert()) return false;
    }
    // What a merge brings into a query is walked after it.
    rewrite(statement_, {.query = [this](Query& query) { merge_in(query); }});
    const bool writes_one_that_stays =
        std::ranges::any_of(flattened(statement_.query.from),
                            [this](const TableRef* table) {
                              return is_view(*table) && writes_to(statement_, *table) &&
                                     statement_.assignments.empty();
                            }) ||
        std::ranges::any_of(statement_.assignments, [this](const Assignment& assignment) {
          return is_view({.id = assignment.target.source}) &&
                 !columns_.contains(assignment.target.source);
        });
    rewrite(statement_, {.expression = [this](Expression& part) { look_through(part); }});
    spell_labels();
    return !writes_one_that_stays;
  }

 private:
  [[nodiscard]] bool is_view(const TableRef& table) const {
    return std::ranges::find(views_, table.id, &ViewUse::id) != views_.end();
  }

  [[nodiscard]] bool is_mergeable(const TableRef& table) const {
    const auto use = std::ranges::find(views_, table.id, &ViewUse::id);
    return use != views_.end() && !use->materialised && !table.query.empty() &&
           can_be_merged(table.query[0]);
  }

  void merge_in(Query& query) {
    const std::vector<const TableRef*> tables = flattened(query.from);
    if (std::ranges::none_of(tables, [this](const TableRef* t) { return is_mergeable(*t); }))
      return;
    expand_stars(query, tables);
    for (SelectItem& item : query.items) {
      if (item.alias.empty() && is_view({.id = item.expression.source}))
        item.alias = item.expression.name;
    }
    merge_list(query.from, query.where, query);
    if (query.from.size() == 1 && !query.from[0].nested.empty())
      query.from = std::vector(std::move(query.from[0].nested));
  }

  /// The condition of a view on the inner side of an outer join picks only its own rows.
  void merge_list(std::vector<TableRef>& from, std::optional<Expression>& where, Query& query) {
    for (TableRef& table : from) {
      std::optional<Expression>& filter = table.join == Join::left ? table.on : where;
      merge_list(table.nested, filter, query);
      if (!is_mergeable(table)) continue;
      Query view = std::move(table.query[0]);
      merge_in(view);
      for (const Expression* condition : conjuncts_of(view.where))
        add_condition(filter, *condition);
      if (query.from.size() == 1 && query.order_by.empty() && !aggregates(query) && !query.distinct)
        query.order_by = view.order_by;
      append(query.locking, view.locking);
      columns_[table.id] = std::move(view.items);
      const std::string label = table.label();
      put_in_place(table, std::move(view.from));
      relabel(label, table, query);
    }
  }

  static void put_in_place(TableRef& table, std::vector<TableRef> from) {
    TableRef inner = from.size() == 1 ? std::move(from[0]) : TableRef{.nested = std::move(from)};
    inner.join = table.join;
    inner.natural = table.natural;
    inner.on = std::move(table.on);
    inner.using_columns = std::move(table.using_columns);
    append(inner.hints, std::move(table.hints));
    table = std::move(inner);
  }

  /// Gives the tables of a view labels that the rest of the statement does not have. A DELETE or a
  /// FOR UPDATE OF that named the view then names them.
  void relabel(const std::string& view, TableRef& merged, Query& query) {
    std::vector<std::string> labels;
    give_own_label(merged, view, labels);
    rename(view, labels, query);
  }

  void give_own_label(TableRef& table, const std::string& view, std::vector<std::string>& labels) {
    for (TableRef& inner : table.nested) give_own_label(inner, view, labels);
    if (!table.nested.empty()) return;
    bool is_taken = false;
    walk(statement_, {.table = [&](const TableRef& other) {
           is_taken |= other.id != table.id && equal_ignoring_case(other.label(), table.label());
         }});
    if (is_taken) table.alias = concat({view, "_", table.label()});
    labels.push_back(table.label());
  }

  void rename(const std::string& view, const std::vector<std::string>& labels, Query& query) {
    const auto rename_in = [&](std::vector<std::string>& names) {
      if (std::erase(names, view) > 0) append(names, labels);
    };
    for (LockingClause& locking : query.locking) rename_in(locking.of);
    if (&query == &statement_.query) rename_in(statement_.deleted);
  }

  /// A column of a merged view is whatever the view selects under that name.
  void look_through(Expression& name) const {
    for (auto view = columns_.find(name.source);
         name.is(Expression::Kind::column) && view != columns_.end();
         view = columns_.find(name.source)) {
      const auto item = std::ranges::find_if(view->second, [&](const SelectItem& candidate) {
        return equal_ignoring_case(candidate.alias, name.name);
      });
      if (item != view->second.end()) {
        name = item->expression;
      } else {
        name.source =
            view->second.at(0).expression.source;  // The view has a `*` of an unknown table.
        if (name.source == view->first) return;
      }
    }
  }

  bool merge_target_of_insert() {
    if (!is_mergeable(statement_.into)) return false;
    const Query view = statement_.into.query[0];
    const int id = statement_.into.id;
    columns_[id] = view.items;
    std::vector<std::string>& names = statement_.columns;
    if (names.empty())
      std::ranges::transform(view.items, std::back_inserter(names), &SelectItem::alias);
    const std::vector<const TableRef*> tables = flattened(view.from);
    auto target = tables.begin();
    for (std::string& name : names) {
      Expression own = column(name);
      own.source = id;
      look_through(own);
      name = own.name;
      if (tables.size() > 1) target = std::ranges::find(tables, own.source, &TableRef::id);
    }
    if (target == tables.end() || !(*target)->is_table()) return false;
    statement_.into = {.schema = (*target)->schema,
                       .name = (*target)->name,
                       .id = (*target)->id,
                       .definition = (*target)->definition};
    return true;
  }

  /// So that the statement can be printed: a name that was clear may no longer be.
  void spell_labels() {
    std::map<int, std::string> labels;
    walk(statement_, {.table = [&](const TableRef& table) {
           if (table.nested.empty()) labels[table.id] = table.label();
         }});
    rewrite(statement_, {.expression =
                             [&](Expression& name) {
                               const auto label = labels.find(name.source);
                               if (name.source >= 0 && label != labels.end())
                                 name.qualifier = labels.size() > 1 ? label->second : "";
                             },
                         .query =
                             [](Query& query) {
                               for (SelectItem& item : query.items) {
                                 if (item.alias == item.expression.name &&
                                     item.expression.is(Expression::Kind::column))
                                   item.alias.clear();
                               }
                             }});
  }

  Statement& statement_;
  const std::vector<ViewUse>& views_;
  std::map<int, std::vector<SelectItem>> columns_;  ///< Of those that are merged.
};

}  // namespace

void expand_stars(Query& query, const std::vector<const TableRef*>& tables) {
  std::vector<SelectItem> expanded;
  for (SelectItem& item : query.items) {
    Expression& star = item.expression;
    if (!star.is(Expression::Kind::star)) {
      expanded.push_back(std::move(item));
      continue;
    }
    for (const TableRef* table : tables) {
      if (!star.qualifier.empty() && star.source != table->id) continue;
      const Expression whole{.kind = star.kind, .source = table->id, .qualifier = table->label()};
      append(expanded, items_of(*table).value_or(std::vector<SelectItem>{{whole}}));
    }
  }
  query.items = std::move(expanded);
}

void name_items(Query& view, const std::vector<std::string>& names) {
  if (!view.branches.empty()) name_items(view.branches[0], names);
  for (std::size_t i = 0; i < view.items.size(); ++i) {
    auto& [expression, alias] = view.items[i];
    if (names.size() == view.items.size()) alias = names[i];
    if (alias.empty() && expression.is(Expression::Kind::column)) alias = expression.name;
  }
}

bool merge_views(Statement& statement, const std::vector<ViewUse>& views) {
  return ViewMerger(statement, views).merge();
}

}  // namespace unknot::sql
