#include "locking/listing.hpp"

#include <fmt/core.h>

#include "locking/wording.hpp"
#include "sql/outline.hpp"
#include "sql/parser.hpp"
#include "sql/printer.hpp"

namespace unknot::locking {
namespace {

using sql::Command;

std::string_view why_none(const sql::Statement& statement, const Plan& plan) {
  if (statement.locks_tables == true)
    return "no row is locked, but each whole table is; it commits what came before";
  if (statement.locks_tables == false) return "it commits, if LOCK TABLES came before";
  switch (statement.command) {
    case Command::begin:
    case Command::commit:
    case Command::rollback: return "any locks that were held are released";
    case Command::savepoint: return "the locks that are held stay";
    case Command::ddl: return "it commits what came before, and takes a metadata lock";
    default: break;
  }
  if (plan.accesses.empty()) return "it reads no table";
  const Table* table = plan.accesses[0].definition;
  return table != nullptr && !table->innodb ? "the table is not InnoDB's, and is locked whole"
                                            : "a plain read sees a snapshot, and locks no row";
}

class LockLister {
 public:
  LockLister(const Catalog& catalog, const ServerFacts& stated)
      : catalog_(catalog),
        listing_{stated.isolation.value_or(Isolation::repeatable_read),
                 stated.version.value_or(ServerVersion{}), stated},
        session_{listing_.isolation, listing_.version, usual_database(catalog)},
        usual_level_(listing_.isolation) {}

  void add(std::string_view text, const Source& source) {
    const sql::Dialect dialect{session_.version, ansi_quotes_};
    const sql::Statement statement = sql::parse_statement(text, false, dialect);
    StatementLocks& entry = listing_.statements.emplace_back(StatementLocks{std::string(text)});
    follow_isolation(statement);
    ansi_quotes_ = statement.ansi_quotes.value_or(ansi_quotes_);
    if (!statement.database.empty()) session_.database = statement.database;
    entry.isolation = session_.isolation.value_or(usual_level_);
    entry.ends_transaction = statement.command == Command::begin ||
                             statement.command == Command::commit ||
                             statement.command == Command::rollback;
    const Plan plan = plan_locks(statement, catalog_, session_);
    std::vector<ListedLock> locks = describe(plan);
    if (!statement.whole() || (!plan.complete() && locks.empty())) {
      entry.note = plan.opaque;
      listing_.warnings.push_back(
          {"unreadable_sql", "its locks are not known, since " + entry.note, source});
      return;
    }
    if (sql::is_work(statement))
      entry.to_run = plan.statement.views.empty()
                         ? sql::in_plain_dialect(text, dialect).value_or(entry.statement)
                         : sql::to_sql(plan.tree());
    warn_of_names(plan.statement, source);
    entry.locks = std::move(locks);
    if (!plan.complete()) {
      entry.note = "there may be more: " + plan.opaque;
      listing_.warnings.push_back({"unreadable_sql", entry.note, source});
    } else if (entry.locks->empty()) {
      entry.note = why_none(statement, plan);
    }
  }

  LockListing finish() { return std::move(listing_); }

 private:
  void follow_isolation(const sql::Statement& statement) {
    if (statement.command == Command::commit || statement.command == Command::rollback)
      session_.isolation = usual_level_;
    if (!statement.isolation) return;
    session_.isolation = statement.isolation;
    if (!statement.next_transaction_only) usual_level_ = *statement.isolation;
  }

  void warn_of_names(const sql::Bound& statement, const Source& source) {
    if (!statement.unknown_tables.empty()) {
      listing_.warnings.push_back(
          {"schema_mismatch",
           fmt::format(
               "the schema lacks {}, so indexes, foreign keys and triggers there are not known",
               listed(statement.unknown_tables)),
           source});
    }
    if (!statement.unknown_columns.empty() && statement.tree.verb != sql::Verb::other) {
      listing_.warnings.push_back(
          {"schema_mismatch",
           fmt::format("its tables have no column {}", listed(statement.unknown_columns)), source});
    }
  }

  const Catalog& catalog_;
  LockListing listing_;
  Session session_;
  Isolation usual_level_;
  bool ansi_quotes_ = false;
};

}  // namespace

LockListing list_locks(std::string_view script, std::string_view source, const Catalog& catalog,
                       const ServerFacts& stated) {
  LockLister lister(catalog, stated);
  Source place{source, 1};
  const char* counted_to = script.data();
  for (const std::string_view text : sql::split_statements(script)) {
    place.line += static_cast<std::size_t>(std::count(counted_to, text.data(), '\n'));
    counted_to = text.data();
    lister.add(text, place);
  }
  return lister.finish();
}

}  // namespace unknot::locking
