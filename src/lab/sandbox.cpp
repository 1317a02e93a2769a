#include "lab/sandbox.hpp"

#include <fmt/core.h>

#include <random>
#include <utility>

#include "model/errors.hpp"
#include "model/text.hpp"
#include "sql/confine.hpp"
#include "sql/ddl.hpp"
#include "sql/outline.hpp"
#include "sql/parser.hpp"

namespace unknot::lab {
namespace {

std::string fresh_name() {
  std::random_device random;
  return fmt::format("unknot_{:08x}{:04x}", random(), random() % 0x10000);
}

/// Whether all that `statement` can do to `table` is change columns that no index has.
bool only_changes_values(const sql::Statement& statement, const Table& table) {
  return statement.verb == sql::Verb::update && sql::tables_of(statement).size() == 1 &&
         std::ranges::none_of(statement.assignments, [&](const sql::Assignment& a) {
           return table.has_index_on(a.column());
         });
}

/// Results come as they are stored, in the column's own character set.
std::string literal(const std::optional<std::string>& value, const Column& column) {
  if (!value) return "NULL";
  const bool as_bytes = column.family == TypeFamily::binary || column.family == TypeFamily::other ||
                        (column.family == TypeFamily::text && !is_readable(*value)) ||
                        column.charset == "gbk";
  return as_bytes && column.family >= TypeFamily::text ? "x'" + to_hex(*value) + "'"
                                                       : sql::quote_string(*value);
}

/// Set where the rows are put in, which must not fire the triggers.
constexpr const char* setup_flag = "@unknot_setup";

constexpr const char* no_redis =
    "it needs Redis; install the package redis-server, or name a server with --redis";

/// By the table's name, in lower case.
std::map<std::string, std::vector<std::string>> inserts_by_table(const Scenario& scenario) {
  std::map<std::string, std::vector<std::string>> inserts;
  for (const std::string& insert : scenario.rows)
    inserts[lowered(sql::main_table(sql::parse_statement(insert.substr(0, 256), true)))].push_back(
        insert);
  return inserts;
}

std::string contents_of(const Table& table, const Scenario& scenario,
                        const std::vector<std::string>& inserts) {
  std::string text = sql::create_table(table);
  for (const Trigger& trigger : scenario.triggers) {
    if (equal_ignoring_case(trigger.table, table.name))
      text += trigger.name + trigger.event + trigger.body;
  }
  return text + join(inserts, "");
}

std::string insert_of(const std::vector<ResultRow>& rows, const Table& table) {
  std::vector<std::string> names;
  std::vector<std::string> tuples;
  for (const ResultRow& row : rows) {
    std::vector<std::string> values;
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (!table.columns[i].expression.empty()) continue;
      values.push_back(literal(row[i], table.columns[i]));
      if (tuples.empty()) names.push_back(sql::quote_name(table.columns[i].name));
    }
    tuples.push_back(concat({"(", join(values, ", "), ")"}));
  }
  return fmt::format("INSERT IGNORE INTO {} ({}) VALUES {}", sql::quote_name(table.name),
                     join(names, ", "), join(tuples, ", "));
}

}  // namespace

bool is_test_schema(std::string_view database) {
  constexpr std::string_view start = "unknot_";
  return database.starts_with(start) && database.size() == fresh_name().size() &&
         std::ranges::all_of(database.substr(start.size()), is_hex);
}

std::vector<sql::Statement> stored_statements_of(const Scenario& scenario) {
  std::vector<sql::Statement> statements;
  const auto add = [&](const auto& program) {
    sql::for_each_step(sql::parse_body(program.body).step, [&](const sql::BodyStep& step) {
      if (step.statement) statements.push_back(*step.statement);
    });
  };
  std::ranges::for_each(scenario.triggers, add);
  std::ranges::for_each(scenario.routines, add);
  return statements;
}

std::vector<ResultRow> run_confined(Connection& connection, const std::string& statement) {
  std::vector<ResultRow> rows = connection.run(statement);
  if (statement.starts_with("CREATE TEMPORARY"))
    connection.run(concat({"DROP TEMPORARY TABLE ", sql::scratch_table}));
  return rows;
}

Sandbox::Sandbox(MysqlAddress mysql, std::optional<RedisAddress> redis, const std::string& database)
    : mysql_address_(std::move(mysql)),
      redis_address_(std::move(redis)),
      database_(database.empty() ? fresh_name() : database),
      prefix_(fresh_name() + ":"),
      control_(std::make_unique<Connection>(mysql_address_)) {
  if (redis_address_) redis_.emplace(*redis_address_, prefix_);
  try {
    control_->run("SHOW ENGINE INNODB STATUS");
  } catch (const SqlError& error) {
    throw ServerError(fmt::format(
        "verify needs the PROCESS privilege, to see which connection waits ({})", error.what()));
  }
  claim_database();
  configure(*control_);
  control_->run(fmt::format("SET foreign_key_checks = 0, {} = 1", setup_flag));
}

Sandbox::~Sandbox() {
  if (kept_) return;
  try {
    remove_everything();
  } catch (const std::exception&) {
    if (!on_leftovers_) return;
    on_leftovers_(fmt::format("could not clean up; the schema {} or the Redis keys {}* may be left",
                              database_, prefix_));
  }
}

void Sandbox::claim_database() {
  try {
    control_->run("USE " + sql::quote_name(database_));
  } catch (const SqlError&) {
    try {
      control_->run("CREATE DATABASE " + sql::quote_name(database_));
    } catch (const SqlError& error) {
      throw ServerError(fmt::format(
          "cannot create the test schema {} ({}); grant ALL on `unknot\\_%`.*, or name an empty "
          "schema with --database",
          database_, error.what()));
    }
    owns_database_ = true;
    return;
  }
  if (!control_->run("SHOW TABLES").empty()) {
    throw InputError(
        fmt::format("--database: {} has tables; verify uses only an empty schema", database_));
  }
}

void Sandbox::configure(Connection& connection) const {
  connection.run("USE " + sql::quote_name(database_));
  connection.run(
      fmt::format("SET sql_mode = 'STRICT_TRANS_TABLES,NO_ENGINE_SUBSTITUTION', time_zone = "
                  "'+00:00', timestamp = {}, "
                  "innodb_lock_wait_timeout = 10, lock_wait_timeout = 10, autocommit = 1, "
                  "character_set_client = utf8mb4, character_set_connection = utf8mb4",
                  usual_now / std::chrono::seconds(1)));
}

std::unique_ptr<Connection> Sandbox::connect() const {
  auto connection = std::make_unique<Connection>(mysql_address_);
  configure(*connection);
  return connection;
}

std::optional<Redis> Sandbox::connect_to_redis() const {
  if (!redis_address_) return std::nullopt;
  return std::optional<Redis>(std::in_place, *redis_address_, prefix_);
}

const std::string& Sandbox::confine(const std::string& text) {
  try {
    return confined_[text] = sql::confine(text, sql::confines_of(loaded_));
  } catch (const sql::Refused& refusal) {
    throw Unrunnable({fmt::format("not sent, since {}", refusal.what()), {UserData::sql(text)}});
  }
}

void Sandbox::run_setup(const std::string& statement) {
  try {
    control_->run(statement);
  } catch (const SqlError& error) {
    control_->run("ROLLBACK");
    throw Unrunnable(error.about("the set-up", statement));
  }
}

void Sandbox::load(const Scenario& scenario) {
  std::map<std::string, std::string> wanted;
  std::map<std::string, std::vector<std::string>> inserts = inserts_by_table(scenario);
  for (const Table& table : scenario.tables)
    wanted[table.name] = contents_of(table, scenario, inserts[lowered(table.name)]);
  for (const std::string& name : std::exchange(table_names_, {})) {
    if (const auto kept = wanted.find(name);
        kept != wanted.end() && kept->second == contents_[name])
      continue;
    contents_.erase(name);
    control_->run("DROP TABLE IF EXISTS " + sql::quote_name(name));
  }
  drop_routines();
  loaded_ = scenario;
  confined_.clear();
  variables_.clear();
  reindexed_.clear();
  for (const Table& table : scenario.tables) table_names_.push_back(table.name);
  if (!redis_ && !scenario.counters.empty()) throw Unrunnable(no_redis);
  for (const RedisCounter& counter : scenario.counters) confine(counter.query);
  for (const std::string& gate : scenario.gates) note({StepKind::sql, gate});
  for (const Actor& actor : scenario.actors) {
    for (const TransactionSteps& transaction : actor.transactions) {
      for (const Step& step : transaction) note(step);
    }
  }
  for (auto& [table, own] : inserts) {
    for (std::string& insert : own) insert = confine(insert);
  }
  inserts_ = std::move(inserts);
  for (const Routine& routine : scenario.routines) create(routine);
  for (const Table& table : scenario.tables) {
    if (contents_[table.name] == wanted[table.name]) continue;
    create(table);
    contents_[table.name] = wanted[table.name];
  }
}

void Sandbox::create(const Routine& routine) {
  try {
    run_setup(sql::confine(routine, sql::confines_of(loaded_)));
  } catch (const sql::Refused& refusal) {
    throw Unrunnable(
        fmt::format("routine {} is not created, since {}", routine.name, refusal.what()));
  }
  routines_.push_back(
      concat({routine.is_function() ? "FUNCTION " : "PROCEDURE ", sql::quote_name(database_), ".",
              sql::quote_name(sql::confined_name(routine.name))}));
}

void Sandbox::drop_routines() {
  for (; !routines_.empty(); routines_.pop_back()) control_->run("DROP " + routines_.back());
}

void Sandbox::create(const Table& table) {
  run_setup(sql::create_table(table));
  for (const Trigger& trigger : loaded_.triggers) {
    if (!equal_ignoring_case(trigger.table, table.name)) continue;
    try {
      run_setup(sql::confine(trigger, sql::confines_of(loaded_), setup_flag));
    } catch (const sql::Refused& refusal) {
      throw Unrunnable(
          fmt::format("trigger {} is not created, since {}", trigger.name, refusal.what()));
    }
  }
  fill({table.name});
  initial_[table.name] = snapshot({table}).at(table.name);
}

void Sandbox::note(const Step& step) {
  if (step.kind > StepKind::rollback && !redis_) throw Unrunnable(no_redis);
  if (step.kind > StepKind::retry_unless) return;
  const std::string& text =
      confine(step.kind <= StepKind::collect ? step.as_run() : condition_query(step));
  for (const sql::Token& token : sql::tokenize(text)) {
    if (token.kind == sql::TokenKind::variable) variables_.emplace(token.text);
  }
  note_writes(sql::parse_statement(text), 0);
}

void Sandbox::note_writes(const sql::Statement& statement, int depth) {
  if (depth == 0 && (statement.writes() || !loaded_.routines.empty())) {
    for (const sql::Statement& inner : stored_statements_of(loaded_)) note_writes(inner, 1);
  }
  if (!statement.writes()) return;
  const auto cascades = [](const ForeignKey& key) {
    return key.on_delete != ReferenceAction::restrict || key.on_update != ReferenceAction::restrict;
  };
  for (const Table& table : loaded_.tables) {
    const bool named = statement.inserts() ? equal_ignoring_case(statement.into.name, table.name)
                                           : sql::names_table(statement, table.name);
    const bool reached = named || (statement.verb != sql::Verb::insert &&
                                   std::ranges::any_of(table.foreign_keys, cascades));
    if (reached && !only_changes_values(statement, table)) reindexed_.insert(table.name);
  }
}

void Sandbox::fill(const std::vector<std::string>& tables) {
  if (tables.empty()) return;
  std::vector<std::string> names;
  run_setup("BEGIN");
  for (const std::string& table : tables) {
    for (const std::string& insert : inserts_[lowered(table)]) run_setup(insert);
    names.push_back(sql::quote_name(table));
  }
  run_setup("ANALYZE TABLE " + join(names, ", "));  // That commits.
}

/// Much quicker than starting afresh, and as good where no index entry can have changed.
bool Sandbox::restore_in_place(const Table& table) {
  if (reindexed_.contains(table.name)) return false;
  const std::vector<ResultRow> now = snapshot({table}).at(table.name);
  const std::vector<ResultRow>& before = initial_.at(table.name);
  const Index* key = table.clustered_index();
  if (now == before) return true;
  if (key == nullptr || now.size() != before.size()) return false;
  for (std::size_t row = 0; row < now.size(); ++row) {
    std::vector<std::string> changes;
    std::vector<std::string> conditions;
    for (std::size_t i = 0; i < table.columns.size() && now[row] != before[row]; ++i) {
      const std::string equation = sql::quote_name(table.columns[i].name) + " = " +
                                   literal(before[row][i], table.columns[i]);
      if (has(key->columns(), table.columns[i].name)) conditions.push_back(equation);
      if (now[row][i] != before[row][i] && table.columns[i].expression.empty())
        changes.push_back(equation);
    }
    if (changes.empty()) continue;
    run_setup(fmt::format("UPDATE {} SET {} WHERE {}", sql::quote_name(table.name),
                          join(changes, ", "), join(conditions, " AND ")));
  }
  return snapshot({table}).at(table.name) == before;
}

void Sandbox::reset() {
  std::vector<std::string> emptied;
  for (const Table& table : loaded_.tables) {
    if (restore_in_place(table)) continue;
    // DELETE would leave records that still take locks.
    run_setup("TRUNCATE TABLE " + sql::quote_name(table.name));
    emptied.push_back(table.name);
  }
  fill(emptied);
  if (!redis_) return;
  redis().clear();
  for (const RedisCounter& counter : loaded_.counters)
    redis().set(counter.key, control_->value(confined(counter.query)));
}

void Sandbox::refill() {
  const TableContents now = snapshot(loaded_.tables);
  run_setup("BEGIN");
  for (const Table& table : loaded_.tables) {
    const std::vector<ResultRow>& rows = initial_.at(table.name);
    if (now.at(table.name) == rows) continue;
    run_setup("DELETE FROM " + sql::quote_name(table.name));
    if (!rows.empty()) run_setup(insert_of(rows, table));
  }
  run_setup("COMMIT");
}

TableContents Sandbox::snapshot(const std::vector<Table>& tables) {
  TableContents rows;
  for (const Table& table : tables) {
    std::vector<std::string> columns;
    columns.reserve(table.columns.size());
    for (const Column& column : table.columns) columns.push_back(sql::quote_name(column.name));
    rows[table.name] = control_->run(
        fmt::format("SELECT {} FROM {}", join(columns, ", "), sql::quote_name(table.name)));
  }
  return rows;
}

void Sandbox::drop_tables() {
  for (; !table_names_.empty(); table_names_.pop_back())
    control_->run("DROP TABLE IF EXISTS " + sql::quote_name(table_names_.back()));
}

/// On a new connection, since the old one may be what was lost; and MySQL first, in case Redis was.
void Sandbox::remove_everything() {
  control_ = connect();
  control_->run("SET foreign_key_checks = 0");
  drop_routines();
  drop_tables();
  if (owns_database_) control_->run("DROP DATABASE " + sql::quote_name(database_));
  if (auto connection = connect_to_redis()) connection->clear();
}

}  // namespace unknot::lab
