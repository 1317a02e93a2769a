#include "locking/wording.hpp"

#include <fmt/core.h>

#include "locking/partitioning.hpp"

namespace unknot::locking {
namespace {

bool on_clustered(const Access& access, const LockRequest& request) {
  return access.definition != nullptr && request.index == clustered_name(*access.definition);
}

std::string keys_of(const Access& access, const LockRequest& request) {
  const Index* index =
      access.definition != nullptr ? access.definition->index(request.index) : nullptr;
  const bool is_new =
      request.purpose == Purpose::insertion || request.purpose == Purpose::new_entry ||
      request.purpose == Purpose::split_gap || request.purpose == Purpose::undone_row;
  if (is_new && index != nullptr) {
    const std::string own =
        to_sql(restricted_to(request.keys, index->columns()), access.definition);
    if (!own.empty()) return own;
  }
  return shortened(to_sql(request.keys, access.definition), 300);
}

std::string rows_of(const Access& access, const LockRequest& request) {
  if (request.kind == LockKind::table) return "";
  const std::string keys = keys_of(access, request);
  const std::string_view what = request.kind == LockKind::gap ? "gap" : "first entry";
  switch (request.extent) {
    case Extent::first: return "the first row of " + keys;
    case Extent::below:
      return keys.empty() ? "the gap after the lowest entry"
                          : fmt::format("the {} below {}", what, keys);
    case Extent::above:
      return keys.empty() ? "the gap above the last entry"
                          : fmt::format("the {} above {}", what, keys);
    case Extent::inside: break;
  }
  if (request.kind == LockKind::gap || request.kind == LockKind::insert_intention)
    return keys.empty() ? "the gap where the row goes" : "the gap for " + keys;
  return keys.empty() ? "every row" : keys;
}

std::string_view condition_of(const Access& access, const LockRequest& request) {
  const bool one = request.search == Search::unique;
  switch (request.when) {
    case When::found:
      if (access.role == Role::child_check) return "a child row exists, and the statement fails";
      return one ? "the row exists" : "";
    case When::absent: return one ? "the row does not exist" : "there is no such row";
    case When::short_of_limit: return "it runs out of rows before it has enough";
    case When::end_absent: return "no row has the range's last key";
    case When::duplicate: return "the key exists, even in a row that is deleted or uncommitted";
    case When::no_duplicate: return "the key does not exist";
    case When::changed: return "the value changes";
    case When::in_own_gap: return "the new entry falls in a gap that it has locked";
    case When::bulk_insert_runs: return "another session's bulk insert has or awaits it";
    case When::in_passing:
    case When::always: break;
  }
  return "";
}

std::string when_of(const Access& access, const LockRequest& request) {
  std::vector<std::string> parts;
  for (const Branching& branch : access.branches) parts.push_back(branch.text);
  if (request.reordered) {
    parts.emplace_back("the optimiser joins the tables in another order");
  } else if (request.likelihood == Likelihood::possible) {
    parts.push_back(request.search == Search::scan
                        ? "the optimiser prefers a scan"
                        : fmt::format("the optimiser {} {}",
                                      access.may_merge ? "picks or merges in" : "picks",
                                      request.path));
  }
  if (const std::string_view condition = condition_of(access, request); !condition.empty())
    parts.emplace_back(condition);
  return listed(parts);
}

std::string why_it_scans(const Access& access) {
  for (const KeyRange& range : access.filter) {
    const auto converting = std::ranges::find_if(range, &Comparison::converts);
    if (converting != range.end())
      return fmt::format("the text column {} is compared with a number", converting->column);
  }
  if (access.search != Search::scan) return "many rows may match";
  return access.limited ? "it reads in this order until it has enough" : "no index narrows it down";
}

std::string reason_for_search(const Access& access, const LockRequest& request) {
  if (request.index.empty()) return "what the search passes; the table's indexes are not known";
  if (request.extent == Extent::first) return "no key of the range can come before this one";
  if (request.extent != Extent::inside) {
    return request.kind == LockKind::gap ? "it keeps new rows out of the end of the range"
                                         : "the search reads one entry too far, and locks it";
  }
  if (request.kind == LockKind::gap) return "it keeps others from inserting the missing row";
  if (request.search == Search::unique) {
    return request.kind == LockKind::record ? "a lookup by a unique key needs no gap"
                                            : "MariaDB locks the gap too, in a secondary index";
  }
  const std::string_view kept =
      request.kind == LockKind::record
          ? "READ COMMITTED keeps only the rows that match"
          : "each entry that it passes, with the gap below, matching or not";
  if (request.search == Search::scan)
    return fmt::format("a scan, since {}: {}", why_it_scans(access), kept);
  return fmt::format("a search for {}: {}",
                     request.search == Search::range ? "a range" : "a key that is not unique",
                     kept);
}

std::string reason_for_foreign_key(const Access& access, const LockRequest& request) {
  if (access.role == Role::parent_check)
    return fmt::format("the foreign key of {} keeps its parent row from going", access.related);
  if (access.role == Role::child_check)
    return fmt::format("the foreign key looks for children of the {} row", access.related);
  if (request.purpose == Purpose::search)
    return fmt::format("the cascade from {} looks for child rows", access.related);
  return fmt::format("the cascade from {} {} the child rows", access.related,
                     access.action == Action::remove ? "deletes" : "changes");
}

std::string plain_reason(const Access& access, const LockRequest& request) {
  switch (request.purpose) {
    case Purpose::intention:
      return "it announces row locks, and blocks only locks on the whole table";
    case Purpose::auto_increment:
      return "new numbers are handed out in turn, at the default innodb_autoinc_lock_mode = 1";
    case Purpose::duplicate_check:
      if (request.when == When::no_duplicate)
        return "before 5.7.26 an upsert keeps its key's place";
      return request.extent == Extent::inside ? "the duplicate check"
                                              : "the duplicate check goes on to the next entry";
    case Purpose::undone_row:
      return "the new row is taken out again, and its lock passes to the gap; with AUTO_INCREMENT "
             "that stops all inserts";
    case Purpose::old_entry: return "the row's old entry is marked deleted";
    case Purpose::insertion: return "it waits while another has that gap locked, and blocks nobody";
    case Purpose::new_entry: return on_clustered(access, request) ? "the new row" : "the new entry";
    case Purpose::split_gap: return "the new entry divides the gap, and both halves stay locked";
    case Purpose::search:
    case Purpose::row: break;
  }
  if (access.by_foreign_key()) return reason_for_foreign_key(access, request);
  if (request.purpose == Purpose::search) return reason_for_search(access, request);
  return fmt::format("the row behind the entry in {}", request.path);
}

std::string reason_of(const Access& access, const LockRequest& request) {
  std::string reason = plain_reason(access, request);
  if (request.purpose == Purpose::search && request.extent == Extent::inside) {
    if (access.role == Role::subquery) reason = "for a subquery, " + reason;
    if (access.role == Role::source) reason = "for the rows to copy, " + reason;
    if (access.waiting == sql::Waiting::skip_locked) reason += "; it skips what others have locked";
    if (access.semi_consistent)
      reason += ", and it waits only for rows whose committed version does";
    if (access.waiting == sql::Waiting::nowait) reason += "; it fails rather than wait";
  }
  if (access.program == nullptr) return reason;
  return fmt::format("in {} {}: {}", access.program->kind(), access.program->name(), reason);
}

std::string new_entry_of_a_change(const Access& access) {
  for (const std::string& column : access.definition != nullptr
                                       ? Partitioning(*access.definition).columns()
                                       : std::vector<std::string>()) {
    if (has(access.changed, column))
      return fmt::format("a row that moves to another partition, since it sets {}", code(column));
  }
  return "the new entry of a row that it changes";
}

std::string own_mechanism(const Access& access, const LockRequest& request) {
  const std::string related = access.by_foreign_key() ? code(access.related) : "";
  switch (access.role) {
    case Role::parent_check: return "the foreign-key check of its write to " + related;
    case Role::child_check: return "the foreign-key check for children of its " + related + " row";
    case Role::cascade: return "the cascade from its " + related + " row";
    case Role::subquery: return "its subquery on " + code(access.table);
    case Role::source: return "the read of the rows that it copies";
    case Role::named:
    case Role::duplicate: break;
  }
  switch (request.purpose) {
    case Purpose::duplicate_check: return "its duplicate-key check";
    case Purpose::undone_row: return "the row that it took out again on meeting a duplicate key";
    case Purpose::old_entry:
      return access.action == Action::remove ? "the removal of its row's entry there"
                                             : "the change of its row's entry there";
    case Purpose::insertion:
    case Purpose::new_entry:
      return access.action == Action::insert ? "" : new_entry_of_a_change(access);
    case Purpose::row:
      return access.action == Action::insert
                 ? "the update of the row that has its key"
                 : fmt::format("the row behind an entry of {}", request.path);
    default: break;
  }
  if (request.search == Search::scan) return "its scan of " + code(access.table);
  return request.extent == Extent::above && request.kind == LockKind::next_key
             ? "the entry after the end of its range"
             : "";
}

std::string_view statement_name(OriginKind kind) {
  switch (kind) {
    case OriginKind::insert: return "INSERT";
    case OriginKind::update: return "UPDATE";
    case OriginKind::remove: return "DELETE";
    case OriginKind::upsert: return "upsert";
    case OriginKind::exclusive_read: return "SELECT ... FOR UPDATE";
    default: return "";
  }
}

std::string describe(const Origin& origin) {
  const std::string name = code(origin.name);
  switch (origin.kind) {
    case OriginKind::idle_write: return "a write that found nothing to change there";
    case OriginKind::shared_read: return "a read FOR SHARE or under SERIALIZABLE";
    case OriginKind::source: return "a write's subquery, join or SELECT";
    case OriginKind::duplicate_check: return "an INSERT that met a duplicate key";
    case OriginKind::parent_check:
      return origin.name.empty() ? "a foreign-key check"
                                 : "the foreign-key check of a write to " + name;
    case OriginKind::child_check: return "the foreign-key check of a delete from " + name;
    case OriginKind::cascade: return "a cascade from " + name;
    case OriginKind::trigger: return "the trigger " + name;
    default: return "LOCK TABLES, or a statement on that table";
  }
}

/// What goes before item `position` of a list of `count`.
std::string_view separator(std::size_t position, std::size_t count, std::string_view last) {
  if (position == 0) return "";
  return position + 1 == count ? last : ", ";
}

}  // namespace

std::vector<ListedLock> describe(const Plan& plan) {
  std::vector<ListedLock> locks;
  for (const LockRequest& request : plan.requests) {
    if (request.likelihood == Likelihood::remote || request.when == When::in_passing) continue;
    const Access& access = plan.access_of(request);
    add_once(locks,
             {access.table, request.index, request.mode, request.kind, rows_of(access, request),
              when_of(access, request), reason_of(access, request), request.implicit()});
  }
  return locks;
}

Warning unreadable_warning(std::size_t statements, const Source& first) {
  return {
      "unreadable_sql",
      fmt::format(
          "the locks of {} are not all known: SQL that could not be read to its "
          "end, or a call of a routine that --schema does not define. `unknot locks` says which",
          counted(statements, "statement")),
      first};
}

std::string mechanism_of(const Plan& plan, const LockRequest& request) {
  const Access& access = plan.access_of(request);
  if (access.program == nullptr) return own_mechanism(access, request);
  return concat({"its ", access.program->kind(), " ", code(access.program->name())});
}

std::string describe(const std::vector<Origin>& origins) {
  const auto is_a_statement = [](const Origin& origin) {
    return !statement_name(origin.kind).empty();
  };
  const auto statements = static_cast<std::size_t>(std::ranges::count_if(origins, is_a_statement));
  std::string text;
  text.reserve(200);
  if (statements > 0) text += "an earlier ";
  std::size_t position = 0;
  for (const Origin& origin : origins) {
    if (is_a_statement(origin))
      text.append(separator(position++, statements, " or ")).append(statement_name(origin.kind));
  }
  position = statements > 0 ? 1 : 0;
  const std::size_t parts = position + origins.size() - statements;
  for (const Origin& origin : origins) {
    if (!is_a_statement(origin))
      text.append(separator(position++, parts, ", or ")).append(describe(origin));
  }
  return text;
}

std::string describe(Trace trace, std::string_view holder) {
  switch (trace) {
    case Trace::inserted: return fmt::format("{} inserted that row", holder);
    case Trace::changed: return fmt::format("{} has changed that row", holder);
    case Trace::deleted: return fmt::format("{} has deleted that row", holder);
    case Trace::unchanged: return fmt::format("{} has not changed that row", holder);
    case Trace::changed_no_row: return fmt::format("{} has changed no row", holder);
    case Trace::none: break;
  }
  return "";
}

}  // namespace unknot::locking
