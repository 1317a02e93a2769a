#include <fmt/core.h>

#include <utility>

#include "model/text.hpp"
#include "reports/renderers.hpp"
#include "reports/text/page.hpp"

namespace unknot::reports {
namespace {

/// "X next-key on orders.by_customer"
std::string place_of(const auto& lock) {
  if (lock.kind == LockKind::table)
    return fmt::format("{} on table {}", name_of(lock.mode), lock.table);
  std::string kind = fmt::format("{} {}", name_of(lock.mode), name_of(lock.kind));
  if (lock.kind == LockKind::next_key) kind = fmt::format("{} next-key", name_of(lock.mode));
  if (lock.kind == LockKind::insert_intention) kind = "insert intention";
  return fmt::format("{} on {}{}{}", kind, lock.table, lock.index.empty() ? "" : ".", lock.index);
}

bool is_intention(const auto& lock) {
  return lock.mode == LockMode::intention_shared || lock.mode == LockMode::intention_exclusive;
}

void add_expected(Page& page, const std::vector<ListedLock>& locks) {
  int number = 0;
  for (const ListedLock& lock : locks) {
    if (is_intention(lock)) continue;
    page.entry(
        fmt::format("{}.", ++number),
        concat({place_of(lock), lock.implicit ? " (implicit)" : "", lock.rows.empty() ? "" : ": ",
                lock.rows, lock.when.empty() ? "" : ", if ", lock.when}));
    page.entry("", "- " + lock.reason);
  }
}

void add_taken(Page& page, const ServerRun& run) {
  constexpr std::size_t shown = 4;
  page.gap();
  std::string_view label = "taken";
  for (const TakenLock& lock : run.locks) {
    if (is_intention(lock)) continue;
    std::vector<std::string> keys = lock.keys;
    keys.resize(std::min(keys.size(), shown));
    for (std::string& key : keys) key = key == TakenLock::end_of_page ? key : "(" + key + ")";
    if (lock.keys.size() > shown) keys.push_back(fmt::format("{} more", lock.keys.size() - shown));
    page.entry(std::exchange(label, ""),
               concat({place_of(lock), keys.empty() ? "" : ": ", listed(keys),
                       lock.predicted ? "" : "; NOT predicted"}));
  }
  if (!label.empty() && run.error.empty()) page.entry(label, "no new lock that the server lists");
  if (!run.error.empty()) page.entry("failed", run.error);
}

void add_conditions(Page& page, const LockListing& listing) {
  std::vector<std::string> levels;
  bool any_implicit = false;
  for (const StatementLocks& entry : listing.statements) {
    if (!entry.to_run.empty()) add_once(levels, std::string(name_of(entry.isolation)));
    any_implicit |= entry.locks && std::ranges::any_of(*entry.locks, &ListedLock::implicit);
  }
  std::vector<std::string> flags;
  if (!listing.stated.version) flags.emplace_back("--server-version");
  if (!listing.stated.isolation) flags.emplace_back("--isolation");
  if (levels.empty()) return;
  page.entry("for", fmt::format("{} at {}{}. Row locks are kept until the transaction ends",
                                name_of(listing.version), listed(levels),
                                flags.empty() ? "" : fmt::format(" (see {})", listed(flags))));
  if (any_implicit)
    page.entry(
        "",
        "An implicit lock blocks like any other, but is listed only once somebody runs into it");
  if (!listing.server.empty()) page.entry("server", listing.server);
  for (const std::string& assumption : listing.assumptions) page.entry("assumed", assumption);
  if (listing.server.empty())
    page.entry(
        "inferred",
        "the index is the likely one; on a small table the optimiser may scan. --confirm runs it");
}

}  // namespace

std::string locks_as_text(const LockListing& listing, const Style& style) {
  constexpr std::size_t statement_bytes = 600;
  Page page(style);
  for (const StatementLocks& entry : listing.statements) {
    page.paragraph(shortened(squeezed(entry.statement), statement_bytes));
    if (entry.locks) add_expected(page, *entry.locks);
    if (!entry.note.empty())
      page.entry(entry.locks && entry.locks->empty() ? "none" : "unknown", entry.note);
    if (entry.run) add_taken(page, *entry.run);
    page.gap();
  }
  add_conditions(page, listing);
  return page.finish();
}

}  // namespace unknot::reports
