// The remedies that leave the statements as they are.

#include <fmt/core.h>

#include <set>

#include "remedy/editor.hpp"
#include "remedy/meaning.hpp"
#include "remedy/naming.hpp"
#include "remedy/remedies/remedies.hpp"
#include "remedy/trees.hpp"

namespace unknot::remedy {
namespace {

/// The tables in which a lock that the level takes keeps others out. If the level does more for the
/// code than that, `harm` says so.
Tables guarded_tables(const Subject& subject, std::string& harm) {
  Tables tables;
  for (const Example& example : subject.examples()) {
    for (std::size_t i = 0; i < example.steps.size(); ++i) {
      const PlannedStep& step = example.steps[i];
      const Table* table = step.statement.writes() ? subject.catalog().table(step.table) : nullptr;
      const bool changes_a_tree =
          has(subject.awaited(), table) && nodes_of(*table, subject.catalog()) != nullptr;
      if (needs_its_whole_range(step) || changes_a_tree) harm = missing_a_row(step);
      const auto read = step.statement.writes() ? example.read_before(i) : std::nullopt;
      if (read && !example.steps[*read].locks() &&
          subject.scenario().isolation == Isolation::serializable)
        harm = "only SERIALIZABLE keeps a row as it was read until it is written";
      if (const Table* guarded = guarded_table(example, i)) add_once(tables, guarded);
    }
  }
  return tables;
}

/// Where no row owns a guarded range, a lock by its key can stand in. Nothing if it has no one key,
/// or the code may learn that only later.
std::optional<Fix> locks_by_key(const Subject& subject) {
  Fix fix{.standing = Standing::outside,
          .notes = {"any lock by that key will do, such as GET_LOCK(). None is needed if your code "
                    "does not count on the search to keep a second row out"}};
  std::vector<std::string> keys;
  for (std::size_t i = 0; i < subject.examples().size(); ++i) {
    const Example& example = subject.examples()[i];
    std::set<std::string> names;
    for (std::size_t at = 0; at < example.steps.size(); ++at) {
      const PlannedStep& step = example.steps[at];
      if (guarded_table(example, at) == nullptr) continue;
      if (!step.keyed() || example.transaction > 0 || subject.first_place_for(step, example) > 0)
        return std::nullopt;
      names.insert("lock:" + step.row_name());
      add_once(keys, concat({name_in_sql(step.table), " ",
                             key_name(identifying_columns({step}), subject.scenario())}));
    }
    for (const std::string& name : names)
      fix.edits.emplace_back(edit::Add{{i, 0}, {StepKind::lock, name}});
  }
  fix.summary = fmt::format("take a Redis lock for each {}", listed(keys));
  return fix;
}

}  // namespace

Fix read_committed(const Subject& subject) {
  if (subject.scenario().isolation == Isolation::read_committed)
    throw DoesNotFit("it happens at READ COMMITTED already");
  if (subject.scenario().provenance.may_be_read_committed)
    throw DoesNotFit("for all that the inputs show, it happens at READ COMMITTED already");
  Fix fix{{edit::SetLevel{Isolation::read_committed}},
          "run at READ COMMITTED, where searches lock no gaps and INSERT ... SELECT locks no "
          "source rows",
          Standing::changes_meaning};
  const Tables guarded = guarded_tables(subject, fix.harm);
  if (guarded.empty() || !fix.harm.empty()) return fix;
  std::optional<Fix> owner = owner_locks(subject, guarded);
  if (!owner) owner = locks_by_key(subject);
  if (!owner) {
    fix.harm = fmt::format(
        "the code counts on what it has read of {} staying so, and READ COMMITTED does not see to "
        "that",
        table_names(guarded));
    return fix;
  }
  if (owner->standing == Standing::outside) fix.standing = Standing::outside;
  fix.notes = owner->notes;
  if (owner->edits.empty()) return fix;
  append(fix.edits, owner->edits);
  fix.key = owner->key;
  fix.summary = "run at READ COMMITTED, which locks no gaps. In their place, " + owner->summary;
  return fix;
}

Fix upgrade_server(const Subject& subject) {
  const Scenario& scenario = subject.scenario();
  const ServerVersion& version = scenario.provenance.version;
  if (version.mariadb || version.is_mysql_from(80000))
    throw DoesNotFit("no later server of this kind is known to lock less");
  Fix fix{.edits = {edit::SetServer{}}, .standing = Standing::outside};
  const Outlook outlook = outlook_of(edited_scenario(subject, fix.edits));
  if (scenario.expectation != Expectation::deadlock || outlook.has_witness)
    throw DoesNotFit("the lock model finds the same fault on MySQL 8.4");
  if (!outlook.is_safe())
    throw DoesNotFit("what MySQL 8.4 would do is not known: " + outlook.doubt);
  return fix;
}

/// Every run delivers a victim's message again, so there is nothing to change.
Fix retry(const Subject& subject) {
  if (subject.scenario().expectation != Expectation::deadlock)
    throw DoesNotFit("nothing fails, so there is nothing to retry");
  return {.standing = Standing::last_resort};
}

}  // namespace unknot::remedy
