#include "sql/catalog.hpp"

#include <map>
#include <unordered_map>

#include "model/family.hpp"
#include "sql/binder.hpp"
#include "sql/outline.hpp"
#include "sql/parser.hpp"

namespace unknot::sql {
namespace {

/// Past this many, a table that the schema lacks is not known.
constexpr std::size_t max_copies = 20'000;

/// Bodies that call each other more deeply are not bound.
constexpr int max_call_depth = 32;

template <typename Named>
using ByName = std::unordered_map<std::string, std::vector<const Named*>>;

template <typename Named>
std::span<const Named* const> all_named(const ByName<Named>& items, std::string_view name) {
  const auto found = items.find(lowered(name));
  if (found == items.end()) return {};
  return found->second;
}

template <typename Named>
const Named* in_database(std::span<const Named* const> items, std::string_view database) {
  const auto found = std::ranges::find_if(
      items, [&](const Named* item) { return equal_ignoring_case(item->schema, database); });
  return found == items.end() ? nullptr : *found;
}

/// The one in `database`, or else any, if `definition` is the same in all.
template <typename Named>
const Named* choose(std::span<const Named* const> items, std::string_view database,
                    std::string Named::* definition) {
  if (const Named* own = in_database(items, database)) return own;
  const auto is_like_the_first = [&](const Named* item) {
    return item->*definition == items[0]->*definition;
  };
  return !items.empty() && std::ranges::all_of(items, is_like_the_first) ? items[0] : nullptr;
}

/// As far as locks go.
bool are_alike(const Table& a, const Table& b) {
  const auto same_column = [](const Column& x, const Column& y) {
    return equal_ignoring_case(x.name, y.name) && x.type == y.type;
  };
  const auto is_in_b = [&](const Index& index) {
    return std::ranges::any_of(b.indexes, [&](const Index& other) {
      return other.unique == index.unique && other.columns() == index.columns();
    });
  };
  return std::ranges::equal(a.columns, b.columns, same_column) &&
         a.indexes.size() == b.indexes.size() && std::ranges::all_of(a.indexes, is_in_b);
}

/// The names of a body that are of the shard of `from`, as they are in that of `to`.
std::string body_for_shard(std::string_view body, std::string_view from, std::string_view to,
                           const ByName<Table>& tables) {
  std::string result;
  const char* copied = body.begin();
  for (const Token& token : tokenize(body)) {
    const std::string name = token.is_name() ? token.unquoted() : "";
    if (all_named(tables, name).empty()) continue;
    result.append(copied, token.text.begin()).append(readable_name(in_shard_of(name, from, to)));
    copied = token.text.end();
  }
  return result.append(copied, body.end());
}

/// A literal of a definition is none of the statement's that comes to use it.
void forget_slots(Statement& statement) {
  rewrite(statement, {.expression = [](Expression& part) { part.value.slot = -1; }});
}

}  // namespace

struct Catalog::State {
  explicit State(Schema from) : schema(std::move(from)) {
    for (const Table& table : schema.tables) {
      tables[lowered(table.name)].push_back(&table);
      families[lowered(family_name(table.name))].push_back(&table);
      for (const ForeignKey& key : table.foreign_keys)
        references.emplace(lowered(key.parent), Reference{&table, &key});
    }
    for (const Trigger& trigger : schema.triggers)
      triggers[lowered(trigger.table)].push_back(&trigger);
    for (const StoredView& view : schema.views) views[lowered(view.name)].push_back(&view);
    for (const Routine& routine : schema.routines)
      (routine.is_function() ? functions : procedures)[lowered(routine.name)].push_back(&routine);
  }

  bool all_alike(std::span<const Table* const> group) {
    if (group.size() < 2) return true;
    const auto [known, is_new] = agreement.try_emplace(group.data());
    if (is_new) {
      known->second = std::ranges::all_of(
          group, [&](const Table* table) { return are_alike(*group[0], *table); });
    }
    return known->second;
  }

  struct Copy {
    const Table* model = nullptr;
    Table table{};
    std::vector<Trigger> triggers{};
  };

  [[nodiscard]] const Copy* as_copy(const Table& table) const {
    const auto found = copies.find({lowered(table.schema), lowered(table.name)});
    return found != copies.end() && &found->second.table == &table ? &found->second : nullptr;
  }

  const Schema schema;
  ByName<Table> tables;
  ByName<Table> families;
  ByName<Trigger> triggers;  ///< By their tables.
  ByName<StoredView> views;
  ByName<Routine> functions;
  ByName<Routine> procedures;
  std::multimap<std::string, Reference> references;  ///< By their parents.

  // The rest is made when it is first asked for.
  std::map<const void*, bool> agreement;
  std::map<std::pair<std::string, std::string>, Copy> copies;
  std::map<const StoredView*, ParsedView> parsed_views;
  std::map<const void*, Program> programs;
  int call_depth = 0;
};

std::string_view Program::kind() const {
  if (trigger != nullptr) return "trigger";
  return routine->is_function() ? "function" : "procedure";
}

bool may_write_to(const Program& program, std::string_view table) {
  std::vector<const Program*> reached{&program};
  bool found = false;
  const Visitor calls{.expression = [&](const Expression& part) {
    if (part.routine != nullptr) add_once(reached, part.routine);
  }};
  for (std::size_t i = 0; i < reached.size() && !found; ++i) {
    for_each_step(reached[i]->body, [&](const BodyStep& step) {
      if (step.value) walk(*step.value, calls);
      if (!step.statement) return;
      walk(*step.statement, calls);
      found |= step.statement->writes() && equal_ignoring_case(main_table(*step.statement), table);
    });
  }
  return found;
}

Catalog::Catalog(Schema schema) : state_(std::make_shared<State>(std::move(schema))) {}

Catalog Catalog::with_tables(std::vector<Table> tables) const {
  if (tables.empty()) return *this;
  Schema more = schema();
  for (Table& table : tables) {
    std::erase_if(more.tables, [&](const Table& old) {
      return old.name == table.name && old.schema == table.schema;
    });
    more.tables.push_back(std::move(table));
  }
  return Catalog(std::move(more));
}

const Schema& Catalog::schema() const {
  return state_->schema;
}

const Table* Catalog::table(std::string_view name, std::string_view database) const {
  if (empty()) return nullptr;
  const auto namesakes = all_named(state_->tables, name);
  if (const Table* own = in_database(namesakes, database)) return own;
  if (namesakes.size() == 1) return namesakes[0];

  const auto others =
      namesakes.empty() ? all_named(state_->families, family_name(name)) : namesakes;
  if (others.empty() || !state_->all_alike(others)) return nullptr;
  if (!namesakes.empty())
    return database.empty() ? namesakes[0] : copy_of(*namesakes[0], name, database);
  if (shard_of(name).empty() || !all_named(state_->views, name).empty()) return nullptr;
  const Table* model = in_database(others, database);
  const bool in_one_database = others.front()->schema == others.back()->schema;
  return copy_of(model != nullptr ? *model : *others[0], name,
                 in_one_database || database.empty() ? others[0]->schema : database);
}

const Table* Catalog::copy_of(const Table& model, std::string_view name,
                              std::string_view database) const {
  const std::pair key(lowered(database), lowered(name));
  if (state_->copies.size() == max_copies && !state_->copies.contains(key)) return nullptr;
  const auto [entry, is_new] = state_->copies.try_emplace(key);
  State::Copy& copy = entry->second;
  if (!is_new) return &copy.table;

  const auto move_to_shard = [&](std::string& other) {
    other = in_shard_of(other, model.name, name);
  };
  copy = {&model, model};
  copy.table.schema = database;
  move_to_shard(copy.table.name);
  for (Index& index : copy.table.indexes) move_to_shard(index.name);
  for (ForeignKey& foreign : copy.table.foreign_keys) {
    move_to_shard(foreign.name);
    move_to_shard(foreign.parent);
  }
  for (const Trigger* trigger : all_named(state_->triggers, model.name)) {
    if (table(trigger->table, trigger->schema) != &model) continue;
    Trigger& own = copy.triggers.emplace_back(*trigger);
    move_to_shard(own.name);
    own.schema = database;
    own.table = copy.table.name;
    own.body = body_for_shard(own.body, model.name, name, state_->tables);
  }
  return &copy.table;
}

const ParsedView* Catalog::view(std::string_view name, std::string_view database) const {
  if (state_->views.empty()) return nullptr;
  const StoredView* view = choose(all_named(state_->views, name), database, &StoredView::query);
  if (view == nullptr) return nullptr;
  const auto [entry, is_new] = state_->parsed_views.try_emplace(view);
  if (is_new) {
    entry->second = {view, parse_statement(view->query)};
    forget_slots(entry->second.select);
  }
  return &entry->second;
}

const Program* Catalog::function(std::string_view name, std::string_view database) const {
  return program_for(nullptr, choose(all_named(state_->functions, name), database, &Routine::body));
}

const Program* Catalog::procedure(std::string_view name, std::string_view database) const {
  return program_for(nullptr,
                     choose(all_named(state_->procedures, name), database, &Routine::body));
}

/// It is listed before it is bound, since its body may call it.
const Program* Catalog::program_for(const Trigger* trigger, const Routine* routine) const {
  if ((trigger == nullptr && routine == nullptr) || state_->call_depth == max_call_depth)
    return nullptr;
  const void* key = trigger != nullptr ? static_cast<const void*>(trigger) : routine;
  const auto [entry, is_new] = state_->programs.try_emplace(key, Program{trigger, routine});
  Program& program = entry->second;
  if (!is_new) return &program;

  const std::string& text = trigger != nullptr ? trigger->body : routine->body;
  Body body = parse_body(in_plain_dialect(text).value_or(text));
  program.body = std::move(body.step);
  program.problem = std::move(body.problem);
  rewrite_statements(program.body, forget_slots);
  ++state_->call_depth;
  bind(program, *this);
  --state_->call_depth;
  return &program;
}

std::vector<const Program*> Catalog::triggers_of(const Table& table) const {
  std::vector<const Program*> found;
  if (const State::Copy* copy = state_->as_copy(table)) {
    for (const Trigger& trigger : copy->triggers) found.push_back(program_for(&trigger, nullptr));
    return found;
  }
  for (const Trigger* trigger : all_named(state_->triggers, table.name)) {
    if (this->table(trigger->table, trigger->schema) == &table)
      found.push_back(program_for(trigger, nullptr));
  }
  return found;
}

std::vector<Reference> Catalog::references_to(const Table& parent) const {
  const State::Copy* copy = state_->as_copy(parent);
  const Table& model = copy != nullptr ? *copy->model : parent;
  std::vector<Reference> found;
  for (auto [at, end] = state_->references.equal_range(lowered(model.name)); at != end; ++at) {
    const auto& [child, key] = at->second;
    if (table(key->parent, child->schema) != &model) continue;
    const Table* own =
        copy == nullptr ? child
                        : table(in_shard_of(child->name, model.name, parent.name), parent.schema);
    for (std::size_t i = 0; own != nullptr && i < own->foreign_keys.size(); ++i) {
      const ForeignKey& same = own->foreign_keys[i];
      if (same.columns == key->columns && equal_ignoring_case(same.parent, parent.name))
        found.push_back({own, &same});
    }
  }
  return found;
}

std::string Catalog::family(std::string_view name, std::string_view database) const {
  if (!state_->all_alike(all_named(state_->tables, name)))
    return lowered(concat({database, ".", name}));
  const std::string family = family_name(name);
  return lowered(state_->all_alike(all_named(state_->families, family)) ? family : name);
}

bool Catalog::has_namesakes(std::string_view name) const {
  return all_named(state_->tables, name).size() > 1;
}

}  // namespace unknot::sql
