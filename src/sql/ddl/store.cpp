#include "sql/ddl/store.hpp"

#include <fmt/core.h>

#include "sql/ddl/keys.hpp"

namespace unknot::sql::ddl {
namespace {

template <typename Item>
void copy_all(const Shelf<Item>& shelf, std::vector<Item>& items) {
  for (const std::optional<Item>& item : shelf.places()) {
    if (item) items.push_back(*item);
  }
}

void refer_to(const TableDraft& parent, ForeignKey& key) {
  const DraftKey* primary = named(parent.keys, "PRIMARY");
  if (key.parent_columns.empty() && primary != nullptr) key.parent_columns = primary->columns();
  for (std::string& name : key.parent_columns) {
    if (const Column* column = named(parent.columns, name)) name = column->name;
  }
}

}  // namespace

bool Store::has_relation(const Name& name) {
  const TableDraft* draft = table(name);
  const StoredView* view = views.find(name);
  return (draft != nullptr && draft->name == name.name) ||
         (view != nullptr && view->name == name.name);
}

void Store::create(TableDraft draft, Changes changes, DdlSession& session) {
  changes.creates = true;
  apply(std::move(changes), draft, session);
  if (draft.columns.empty()) throw Unclear("its columns are not known");
  draft.columns.shrink_to_fit();
  views.remove(views.find_exactly({draft.schema, draft.name}));
  note_references(tables_.put(std::move(draft)));
}

void Store::alter(TableDraft& draft, Changes changes, DdlSession& session) {
  const Name name{draft.schema, draft.name};
  if (const std::vector<Renaming> renamings = changes.renamed_columns(); !renamings.empty()) {
    for (const auto& [child, reference] : references_to(name)) {
      for (std::string& column : reference->parent_columns) follow(renamings, column);
    }
  }
  const std::optional<Name> new_name = changes.new_name;
  apply(std::move(changes), draft, session);
  note_references(draft);
  if (new_name) rename(name, *new_name);
}

void Store::drop(const TableDraft& draft) {
  if (const Triggers* triggers = triggers_.find_exactly({draft.schema, draft.name})) {
    for (const Trigger& trigger : triggers->in_order)
      homes_.remove(homes_.find_exactly({trigger.schema, trigger.name}));
    triggers_.remove(triggers);
  }
  tables_.remove(&draft);
}

void Store::rename(const Name& from, Name to) {
  TableDraft* draft = table(from);
  if (draft == nullptr) {
    StoredView* view = views.find(from);
    if (view == nullptr) throw Unclear(fmt::format("there is no table {}", code(from.name)));
    return views.rename(*view, {view->schema, to.name});
  }
  const Name old{draft->schema, draft->name};
  if (to.schema.empty()) to.schema = old.schema;
  const auto references = references_to(old);
  for (const auto& [child, reference] : references) {
    reference->parent = to.name;
    reference->parent_schema = to.schema;
  }
  for (const auto& [child, reference] : references) note_references(*child);
  move_triggers(old, to);
  rename_references(*draft, to.name);
  tables_.rename(*draft, to);
}

void Store::note_references(const TableDraft& child) {
  const std::size_t place = tables_.place_of({child.schema, child.name}).value();
  for (const DraftReference& reference : child.references)
    children_[{lowered(reference.parent), lowered(reference.parent_schema)}].insert(place);
}

std::vector<std::pair<const TableDraft*, DraftReference*>> Store::references_to(
    const Name& parent) {
  const std::string name = lowered(parent.name);
  std::set<std::size_t> places;
  const auto add_children_in = [&](const std::string& schema) {
    if (const auto found = children_.find({name, schema}); found != children_.end())
      places.insert(found->second.begin(), found->second.end());
  };
  add_children_in("");
  add_children_in(lowered(parent.schema));
  for (auto entry = children_.lower_bound({name, ""});
       parent.schema.empty() && entry != children_.end() && entry->first.first == name; ++entry)
    add_children_in(entry->first.second);

  const auto wanted = tables_.place_of(parent);
  std::vector<std::pair<const TableDraft*, DraftReference*>> references;
  for (const std::size_t place : places) {
    TableDraft* child = tables_.at(place);
    if (child == nullptr) continue;
    for (DraftReference& reference : child->references) {
      if (tables_.place_of({reference.parent_schema, reference.parent}) == wanted)
        references.emplace_back(child, &reference);
    }
  }
  return references;
}

void Store::create(StoredView view) {
  if (const TableDraft* stand_in = tables_.find_exactly({view.schema, view.name})) drop(*stand_in);
  views.put(std::move(view));
}

void Store::create(PlacedTrigger placed, DdlSession& session) {
  Trigger& trigger = placed.trigger;
  if (const TableDraft* draft = table({trigger.schema, trigger.table})) {
    trigger.schema = draft->schema;
    trigger.table = draft->name;
  }
  const Name name{trigger.schema, trigger.name};
  if (homes_.find_exactly(name) != nullptr) drop_trigger(name);
  homes_.put({name, trigger.table});
  const Name on{trigger.schema, trigger.table};
  Triggers* triggers = triggers_.find_exactly(on);
  std::vector<Trigger>& order = (triggers != nullptr ? *triggers : triggers_.put({on})).in_order;
  auto position = order.end();
  if (const Trigger* neighbour = named(order, placed.neighbour)) {
    position = order.begin() + (neighbour - order.data()) + (placed.precedes ? 0 : 1);
  } else if (!placed.neighbour.empty()) {
    session.problems.push_back(fmt::format("there is no trigger {}", code(placed.neighbour)));
  }
  order.insert(position, std::move(trigger));
}

void Store::drop_trigger(const Name& name) {
  const Home* home = homes_.find(name);
  if (home == nullptr) return;
  if (Triggers* triggers = triggers_.find_exactly({home->schema, home->table})) {
    std::erase_if(triggers->in_order,
                  [&](const Trigger& trigger) { return trigger.name == home->name; });
  }
  homes_.remove(home);
}

void Store::move_triggers(const Name& from, const Name& to) {
  Triggers* triggers = triggers_.find_exactly(from);
  if (triggers == nullptr) return;
  for (Trigger& trigger : triggers->in_order) {
    homes_.remove(homes_.find_exactly({trigger.schema, trigger.name}));
    homes_.put({{to.schema, trigger.name}, to.name});
    trigger.schema = to.schema;
    trigger.table = to.name;
  }
  triggers_.rename(*triggers, to);
}

void Store::drop_database(const std::string& database) {
  tables_.remove_all_in(database);
  triggers_.remove_all_in(database);
  homes_.remove_all_in(database);
  views.remove_all_in(database);
  functions.remove_all_in(database);
  procedures.remove_all_in(database);
  collations.erase(database);
}

Table Store::finished(const TableDraft& draft) const {
  Table result{.schema = draft.schema,
               .name = draft.name,
               .partitioned = draft.partitioned,
               .partitioning = draft.partitioning,
               .innodb = draft.innodb};
  for (const DraftKey& key : draft.keys) {
    if (key.is_btree) result.indexes.push_back(static_cast<const Index&>(key));
  }
  for (const DraftReference& reference : draft.references) {
    ForeignKey& key = result.foreign_keys.emplace_back(static_cast<const ForeignKey&>(reference));
    if (const auto parent = tables_.place_of({reference.parent_schema, reference.parent}))
      refer_to(*tables_.places()[*parent], key);
  }
  std::ranges::sort(result.foreign_keys, {}, &ForeignKey::name);  // As InnoDB checks them.
  return result;
}

Schema Store::schema() && {
  Schema result;
  for (const std::optional<TableDraft>& draft : tables_.places()) {
    if (draft) result.tables.push_back(finished(*draft));
  }
  // They are most of a large dump, so they are moved; but only once no key needs its parent's.
  for (Table& table : result.tables)
    table.columns = std::move(tables_.find_exactly({table.schema, table.name})->columns);
  for (const std::optional<Triggers>& triggers : triggers_.places()) {
    if (triggers) append(result.triggers, triggers->in_order);
  }
  copy_all(views, result.views);
  copy_all(functions, result.routines);
  copy_all(procedures, result.routines);
  return result;
}

}  // namespace unknot::sql::ddl
