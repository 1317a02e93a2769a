#include "locking/metadata.hpp"

#include <array>

#include "sql/outline.hpp"
#include "sql/prepared.hpp"
#include "sql/token.hpp"

namespace unknot::locking {
namespace {

using enum MetadataMode;

/// The last part of the name that starts `tokens`.
std::string table_at(sql::Tokens tokens) {
  while (!tokens.empty() && tokens[0].is_any({"if", "exists", "table", "tables"}))
    tokens = tokens.subspan(1);
  if (tokens.size() > 2 && tokens[1].is(".")) tokens = tokens.subspan(2);
  return !tokens.empty() && tokens[0].is_name() ? tokens[0].unquoted() : "";
}

std::vector<MetadataLock> locks_of_command(sql::Tokens tokens) {
  std::vector<MetadataLock> locks;
  if (tokens.size() < 2) return locks;
  const std::size_t object = sql::find_top_level(tokens, {"table", "tables", "on"});
  if (tokens[0].is("lock")) {
    for (const sql::Tokens part : sql::split_top_level(tokens.subspan(1), ","))
      locks.push_back({table_at(part), sql::find_top_level(part, {"write"}) < part.size()
                                           ? no_read_write
                                           : read_only});
  } else if (tokens[0].is("truncate")) {
    locks.push_back({table_at(tokens.subspan(1)), exclusive});
  } else if (tokens[0].is_any({"alter", "drop", "rename", "optimize", "create"}) &&
             object < tokens.size() && (!tokens[0].is("create") || tokens[object].is("on"))) {
    locks.push_back({table_at(tokens.subspan(object + 1)), exclusive});
  }
  std::erase_if(locks, [](const MetadataLock& lock) { return lock.table.empty(); });
  return locks;
}

}  // namespace

std::optional<MetadataMode> parse_metadata_mode(std::string_view type) {
  constexpr auto names = std::to_array<std::pair<std::string_view, MetadataMode>>(
      {{"SHARED", shared},
       {"SHARED_HIGH_PRIO", shared},
       {"SHARED_READ", read},
       {"SHARED_WRITE", write},
       {"SHARED_WRITE_LOW_PRIO", write},
       {"SHARED_UPGRADABLE", upgradable},
       {"SHARED_READ_ONLY", read_only},
       {"SHARED_NO_WRITE", no_write},
       {"SHARED_NO_READ_WRITE", no_read_write},
       {"EXCLUSIVE", exclusive}});
  if (type.starts_with("MDL_")) type.remove_prefix(4);
  for (const auto& [name, mode] : names) {
    if (name == type) return mode;
  }
  return std::nullopt;
}

bool conflict(MetadataMode a, MetadataMode b) {
  const auto [weak, strong] = std::minmax(a, b);
  switch (strong) {
    case exclusive: return true;
    case no_read_write: return weak != shared;
    case no_write: return weak == write || weak == upgradable || weak == no_write;
    case read_only: return weak == write;
    case upgradable: return weak == upgradable;
    default: return false;
  }
}

bool queues_behind(MetadataMode wanted, MetadataMode pending) {
  return pending >= no_write && wanted < pending && conflict(wanted, pending);
}

std::string database_of(std::string_view table, std::string_view statement,
                        std::string_view in_use) {
  const std::vector<sql::Token> tokens = sql::tokenize(statement);
  const auto name = std::ranges::find_if(tokens, [&](const sql::Token& token) {
    return token.is_name() && equal_ignoring_case(token.unquoted(), table);
  });
  if (name == tokens.end()) return "";
  const bool is_qualified = name - tokens.begin() >= 2 && std::prev(name)->is(".");
  return is_qualified ? std::prev(name, 2)->unquoted() : std::string(in_use);
}

bool changes_schema(std::string_view statement) {
  sql::Tokenizer tokenizer(statement);
  sql::Token first;
  while (tokenizer.next(first) && first.kind == sql::TokenKind::comment) {
  }
  return first.is_any({"alter", "drop", "rename", "optimize", "create", "truncate", "lock"}) &&
         !locks_of_command(sql::tokenize(statement)).empty();
}

std::vector<MetadataLock> metadata_locks_of(std::string_view statement, const LockModel& model) {
  const PlannedStatement planned = model.plan(statement, model.session());
  const sql::Statement& tree = planned.tree();
  if (tree.verb == sql::Verb::other) return locks_of_command(sql::tokenize(statement));
  const bool for_update = sql::read_lock_of(tree) == sql::ReadLock::exclusive;
  std::vector<MetadataLock> locks;
  for (const sql::TableRef* table : sql::tables_of(tree)) {
    if (table->name.empty()) continue;
    const bool changes = tree.writes() && equal_ignoring_case(table->name, sql::main_table(tree));
    locks.push_back({table->name, changes || for_update ? write : read});
  }
  return locks;
}

}  // namespace unknot::locking
