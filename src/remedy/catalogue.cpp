#include "remedy/catalogue.hpp"

#include <fmt/core.h>

#include <array>

#include "remedy/naming.hpp"
#include "remedy/remedies/remedies.hpp"
#include "remedy/turns.hpp"

namespace unknot::remedy {
namespace {

/// Whether it moves or rewrites a statement that no log shows. The real one may be quite another.
bool rests_on_a_guess(const Edit& edit, const Subject& subject) {
  const std::optional<Place> place = place_of(edit);
  return place && !std::holds_alternative<edit::Add>(edit) &&
         subject.examples()[place->example].steps[place->step].step.is_assumed();
}

}  // namespace

Fix Remedy::apply(const Subject& subject) const {
  Fix fix = make(subject);
  if (fix.standing == Standing::planned) return fix;  // That has checked them, and knows more.
  check_preconditions(fix.edits, subject);
  if (!fix.harm.empty()) fix.standing = Standing::harmful;
  if (fix.summary.empty()) fix.summary = summary;
  const bool is_doubtful = std::ranges::any_of(
      fix.edits, [&](const Edit& edit) { return rests_on_a_guess(edit, subject); });
  if (is_doubtful && !has_independent_turns(subject.scenario()))
    fix.standing = std::max(fix.standing, Standing::possible);
  for (const std::string& name : subject.scenario().provenance.stand_ins) {
    const auto locks_it = [&](const Edit& edit) {
      const auto* add = std::get_if<edit::Add>(&edit);
      return add != nullptr && ParsedStep(add->step).uses(name);
    };
    if (std::ranges::none_of(fix.edits, locks_it)) continue;
    // Only a list has no other cure.
    fix.standing = fix.standing == Standing::foremost ? Standing::changes_meaning
                                                      : std::max(fix.standing, Standing::outside);
    fix.notes.push_back(fmt::format(
        "inferred: no input has a table {0}. It stands for the one that {0}_id refers to",
        name_in_sql(name)));
  }
  return fix;
}

std::span<const Remedy> catalogue() {
  static const auto table = std::to_array<Remedy>({
      {"per_batch_redis", per_batch_redis, "opposite_order",
       "commit key by key, with a marker in Redis",
       "commit once per key, and set a Redis marker after each commit",
       "no longer all-or-nothing; counts twice after a crash between commit and key, or when two "
       "consumers get one message"},
      {"per_batch_ledger", per_batch_ledger, "opposite_order",
       "commit key by key, with a marker row",
       "commit once per key, writing a marker row last in each transaction",
       "a message is no longer all-or-nothing, and there is a commit for each key; the markers "
       "need purging"},
      {"sort_keys", sort_keys, "opposite_order duplicate_key", "write the rows in one order",
       "write the rows in one order everywhere",
       "every code path has to keep that order, and locks are still held to the end"},
      {"sort_keys_ledger", sort_keys_ledger, "opposite_order",
       "write in one order, with a marker row",
       "write the rows in one order everywhere, and one marker row per message last",
       "a message stays all-or-nothing, but every code path has to keep that order", "sort_keys"},
      {"last_write_wins", last_write_wins, "lock_upgrade", "write only what changes",
       "write only the columns that change, without reading the row first",
       "of two edits of one column the later wins unnoticed; wrong for counters"},
      {"atomic_update", atomic_update, "lock_upgrade", "compute the value in the UPDATE",
       "drop the read, and let one UPDATE compute and check the value",
       "the rule has to fit in SQL, and the code must look at the count of affected rows"},
      {"upsert", upsert, "gap_insert lock_upgrade", "use one upsert",
       "write with one INSERT ... ON DUPLICATE KEY UPDATE, with no locking search before it",
       "the code no longer sees the old row; several upserts in one transaction can still "
       "deadlock, unless they are sorted"},
      {"add_index", add_index, "index_order", "add an index",
       "add an index on all that the statement searches",
       "space, and slower writes; it does not help where both sides want the same rows"},
      {"pessimistic_lock", pessimistic_lock, "lock_upgrade", "lock the row before reading it",
       "lock the row exclusively before reading it",
       "work on one row is serial from the first statement on; it does not change the order in "
       "which several rows are locked"},
      {"optimistic_lock", optimistic_lock, "lock_upgrade", "use a version column",
       "add a version column, read without a lock, and compare and set",
       "each conflict runs the transaction again, which on a hot row is most of them"},
      {"read_committed", read_committed,
       "gap_insert lock_upgrade duplicate_key queued_waiter auto_inc", "run at READ COMMITTED",
       "run at READ COMMITTED",
       "this changes what the transaction means: each read sees the newest data, and a locking "
       "search no longer keeps others from inserting; it needs binlog_format = ROW"},
      {"redis_lock", redis_lock, "duplicate_key lock_upgrade queued_waiter",
       "take a Redis lock for each key", "take a Redis lock for each key, in sorted order",
       "a round trip for each key, and a lock can expire under a slow transaction; taken unsorted, "
       "the locks deadlock where nothing detects it"},
      {"partition", partition, "", "give each key one worker",
       "route work by key to one serial worker",
       "a hot key gets one worker's speed; a message with several keys must be split; every writer "
       "has to go through the router"},
      {"redis_atomic", redis_atomic, "", "keep the counter in Redis",
       "keep the counter in Redis, and take from it in one script",
       "Redis and the table can drift apart: a rollback does not give back what the script took"},
      {"retry", retry, "", "retry the transaction",
       "on error 1213, run the whole transaction again, a few times at most",
       "the deadlocks go on; the work has to be safe to repeat"},
      {"unique_key", unique_key, "", "add a unique key",
       "add a unique key, and take error 1062 for \"it was there\"",
       "duplicates that are there already have to go first, soft-deleted ones too; NULLs never "
       "collide"},
      {"lock_in_order", lock_in_order, "opposite_order lock_upgrade queued_waiter auto_inc",
       "lock the rows first, in one order",
       "lock the contested rows first, in one order everywhere",
       "transactions on the same rows run one after another, and all code that writes those rows "
       "has to lock them first too; the rows have to exist already"},
      {"sort_values", sort_values, "opposite_order duplicate_key", "sort the rows of each INSERT",
       "sort the rows of each INSERT by the unique key",
       "new rows get their AUTO_INCREMENT numbers in that order; every writer has to sort alike"},
      {"by_primary_key", by_primary_key, "index_order", "write by primary key",
       "read the ids without a lock, and then write by primary key",
       "one more query; a row that comes to match after the read is left for the next run, and "
       "nothing keeps others from inserting such rows"},
      {"skip_locked", skip_locked, "index_order", "poll with SKIP LOCKED",
       "poll with FOR UPDATE SKIP LOCKED",
       "a worker takes the next free row, so rows are no longer handled in strict order, and it "
       "may find none while others hold them all"},
      {"insert_first", insert_first, "gap_insert", "insert without checking first",
       "insert without a locking check, and take error 1062 for \"it was there\"",
       "the code learns of the old row from the error, and must read it then if it needs it"},
      {"upgrade_server", upgrade_server, "queued_waiter", "move to MySQL 8.4",
       "move to MySQL 8.4, which takes these locks otherwise",
       "an upgrade; the application stays as it is"},
      {"lock_owner", lock_owner,
       "opposite_order gap_insert duplicate_key lock_upgrade index_order queued_waiter",
       "lock the owning row first", "lock the one row that owns the contested rows first",
       "transactions for one owner run one after another, and all code that writes its rows has to "
       "lock it first too"},
      {"reorder", reorder, "opposite_order lock_upgrade", "move a statement",
       "change the places of statements that do not depend on each other",
       "nothing at run time, but new code has to keep that order too. An ORM may choose the order "
       "of a flush itself"},
  });
  return table;
}

const Remedy* find_remedy(std::string_view id) {
  const auto found = std::ranges::find(catalogue(), id, &Remedy::id);
  return found == catalogue().end() ? nullptr : &*found;
}

}  // namespace unknot::remedy
