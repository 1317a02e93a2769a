#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "lab/connection.hpp"
#include "lab/redis.hpp"
#include "model/scenario.hpp"

namespace unknot::sql {
struct Statement;
}

namespace unknot::lab {

/// Whether `database` has a name that only a sandbox gives.
bool is_test_schema(std::string_view database);

/// A scenario cannot be run as it is: a statement is not allowed, or the server rejects it.
struct Unrunnable : std::runtime_error {
  explicit Unrunnable(Remark why, int code = 0)
      : std::runtime_error(why.words()), remark(std::move(why)), server_code(code) {}
  Remark remark;
  int server_code;
};

/// A fixed clock makes NOW() the same in every run.
constexpr Micros usual_now = std::chrono::seconds(1'700'000'000);

/// The rows of each table.
using TableContents = std::map<std::string, std::vector<ResultRow>>;

/// The query that tells whether the condition of a `require` or `retry_unless` holds.
inline std::string condition_query(const Step& step) {
  return "SELECT IF(" + step.text + ", 1, 0)";
}

/// Every statement in the bodies of `triggers`.
std::vector<sql::Statement> stored_statements_of(const Scenario& scenario);

/// Runs a statement that is confined. One that fills the scratch table leaves none behind.
std::vector<ResultRow> run_confined(Connection& connection, const std::string& statement);

/// The one schema and the one Redis prefix that we may write to. All SQL of a scenario passes
/// through `confine` here before any connection sees it.
class Sandbox {
 public:
  /// With an empty `database`, one is created under a fresh name. A named one must be empty.
  Sandbox(MysqlAddress mysql, std::optional<RedisAddress> redis, const std::string& database);
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;
  ~Sandbox();

  /// Makes the tables those of `scenario`. One that is the same as before is left as it is, so
  /// `reset` first if anything was committed. Throws Unrunnable.
  void load(const Scenario& scenario);
  /// Puts the rows and the Redis keys back as they were after `load`.
  void reset();
  /// Puts the rows back more quickly, for one connection alone: the deleted ones stay in the
  /// indexes for a while, where two INSERTs can deadlock on them. The counters go on.
  void refill();
  TableContents snapshot(const std::vector<Table>& tables);

  /// What may be sent in place of `text`, which must be a step of the loaded scenario.
  [[nodiscard]] const std::string& confined(const std::string& text) const {
    return confined_.at(text);
  }
  /// The same for any statement on the loaded tables. Throws Unrunnable.
  const std::string& confine(const std::string& text);
  /// The user variables that those steps use.
  [[nodiscard]] const std::set<std::string>& variables() const { return variables_; }

  /// A connection whose default database is ours, with the modes that `confine` relies on.
  [[nodiscard]] std::unique_ptr<Connection> connect() const;
  /// Nothing, if there is no Redis.
  [[nodiscard]] std::optional<Redis> connect_to_redis() const;
  Connection& control() { return *control_; }
  Redis& redis() { return redis_.value(); }

  [[nodiscard]] const std::string& database() const { return database_; }
  [[nodiscard]] const std::string& prefix() const { return prefix_; }
  void keep() { kept_ = true; }
  /// Who to tell if a server is gone by the time that we clean up.
  void on_leftovers(std::function<void(const std::string&)> tell) {
    on_leftovers_ = std::move(tell);
  }

 private:
  void claim_database();
  void configure(Connection& connection) const;
  void note(const Step& step);
  void note_writes(const sql::Statement& statement, int depth);
  void create(const Table& table);
  void create(const Routine& routine);
  void drop_routines();
  void run_setup(const std::string& statement);
  void fill(const std::vector<std::string>& tables);
  bool restore_in_place(const Table& table);
  void drop_tables();
  void remove_everything();

  MysqlAddress mysql_address_;
  std::optional<RedisAddress> redis_address_;
  std::string database_;
  std::string prefix_;
  std::unique_ptr<Connection> control_;
  std::optional<Redis> redis_;
  bool owns_database_ = false;
  bool kept_ = false;
  std::function<void(const std::string&)> on_leftovers_;

  Scenario loaded_;
  std::vector<std::string> table_names_;         ///< Those that exist now.
  std::vector<std::string> routines_;            ///< The same, as DROP names them.
  std::map<std::string, std::string> contents_;  ///< By table: all the SQL that made it.
  std::map<std::string, std::vector<std::string>> inserts_;  ///< Confined; by table, in lower case.
  std::map<std::string, std::string> confined_;
  std::set<std::string> variables_;
  std::set<std::string> reindexed_;  ///< Tables in which a step can add or remove an index entry.
  TableContents initial_;
};

}  // namespace unknot::lab
