// An index drawn from top to bottom, with a column for each side's locks on its entries and gaps.

#include <fmt/core.h>

#include <map>
#include <utility>

#include "model/text.hpp"
#include "reports/html/blocks.hpp"
#include "reports/html/figures.hpp"

namespace unknot::reports::html {
namespace {

struct Mark {
  std::string text{};
  std::string_view kind{};  ///< A class of the style sheet.

  bool operator==(const Mark&) const = default;
};

/// By the number of the side.
using IndexMarks = std::map<int, std::vector<Mark>>;

struct IndexEntry {
  std::string name{};
  std::string awaited_as{};  ///< "A", if somebody waits here,
  bool gap_awaited = false;  ///< and whether that is for the gap.
  IndexMarks on_gap{};       ///< The one before it.
  IndexMarks on_record{};
};

/// The end of a page comes after the last record that the report has of that page.
using PicturePlace = std::pair<std::uint32_t, std::uint64_t>;
using Entries = std::map<PicturePlace, IndexEntry>;

struct SideLock {
  int side = 0;
  const Lock* lock = nullptr;
  bool waits = false;
};

std::string name_of(const Record& record, const Lock& lock) {
  if (record.heap_no == Record::supremum) return "the end of the page";
  if (!record.key) return fmt::format("record {}", record.heap_no);
  const auto spelled = [](const std::vector<KeyPart>& parts) {
    TextRow values;
    for (const KeyPart& part : parts) {
      values.push_back(
          concat({part.column, part.column.empty() ? "" : " = ",
                  shortened(part.value.value_or("NULL"), 60), part.partial ? "..." : ""}));
    }
    return join(values, ", ");
  };
  const bool with_row = !lock.on_clustered_index() && !record.key->rest.empty();
  return concat({spelled(record.key->parts),
                 with_row ? " (row " + spelled(record.key->rest) + ")" : "",
                 record.deleted ? ", deleted" : ""});
}

void add_mark(IndexEntry& entry, const Record& record, LockKind kind, int side, const Mark& mark) {
  if (kind != LockKind::record)
    add_once(entry.on_gap[side], mark.kind == "holds" && kind != LockKind::insert_intention
                                     ? Mark{"holds a gap lock", "holds"}
                                     : mark);
  if (record.heap_no != Record::supremum &&
      (kind == LockKind::record || kind == LockKind::next_key))
    add_once(entry.on_record[side], mark);
}

Mark mark_of(const SideLock& held) {
  if (held.lock->kind == LockKind::insert_intention)
    return held.waits ? Mark{"waits to insert", "wants"} : Mark{"may insert", "holds"};
  return {concat({held.waits ? "waits for " : "holds ",
                  held.lock->mode == LockMode::shared ? "a shared lock" : "an exclusive lock"}),
          held.waits ? "wants" : "holds"};
}

/// Where the report does not print the lock in the way, it is on whatever blocks the waiter.
void add_inferred_holder(const Deadlock& deadlock, const SideLock& wanted, IndexEntry& entry) {
  const auto edge = std::ranges::find(deadlock.edges, wanted.side, &Edge::from);
  if (edge == deadlock.edges.end() || edge->basis == Basis::logged || edge->queued) return;
  IndexMarks& marks =
      wanted.lock->kind == LockKind::insert_intention ? entry.on_gap : entry.on_record;
  marks[edge->to].insert(marks[edge->to].begin(), {"holds a lock (inferred)", "holds.guess"});
}

Entries entries_of(const Deadlock& deadlock, const std::vector<SideLock>& locks) {
  std::map<std::uint64_t, std::uint32_t> last_on_page;
  for (const SideLock& held : locks) {
    for (const Record& record : held.lock->records)
      last_on_page[held.lock->page] = std::max(last_on_page[held.lock->page], record.rank);
  }
  Entries entries;
  for (const SideLock& held : locks) {
    for (const Record& record : held.lock->records) {
      const std::uint32_t last = last_on_page[held.lock->page];
      const bool is_end = record.heap_no == Record::supremum;
      if (!is_end && record.rank == 0) continue;
      const PicturePlace end_of_page{last == 0 ? UINT32_MAX : last, held.lock->page + 1};
      IndexEntry& entry = entries[is_end ? end_of_page : PicturePlace{record.rank, 0}];
      entry.name = name_of(record, *held.lock);
      add_mark(entry, record, held.lock->kind, held.side, mark_of(held));
      if (!held.waits) continue;
      entry.awaited_as = deadlock.label_awaited_by(held.side);
      entry.gap_awaited = held.lock->kind == LockKind::insert_intention;
      add_inferred_holder(deadlock, held, entry);
    }
  }
  return entries;
}

Html row_of(const Deadlock& deadlock, std::string_view name, const Html& label,
            const IndexMarks& marks) {
  Html cells = tag("th", label, {{"scope", "row"}});
  for (const Party& party : deadlock.parties) {
    Html bands;
    if (const auto own = marks.find(party.number); own != marks.end()) {
      for (const Mark& mark : own->second) bands += tag(concat({"div.", mark.kind}), mark.text);
    }
    cells += tag("td", bands);
  }
  return tag(name, cells);
}

/// Of a long range, only the entries near to where somebody waits.
Html rows_of(const Deadlock& deadlock, const Entries& entries) {
  constexpr std::ptrdiff_t context = 3;
  std::vector<const IndexEntry*> all;
  for (const auto& [position, entry] : entries) all.push_back(&entry);
  Html rows;
  std::size_t left_out = 0;
  const auto say_left_out = [&] {
    if (left_out == 0) return;
    rows +=
        row_of(deadlock, "tr.gap",
               counted(std::exchange(left_out, 0), "more locked entry", "more locked entries"), {});
  };
  for (std::ptrdiff_t i = 0; i < std::ssize(all); ++i) {
    if (std::all_of(all.begin() + std::max<std::ptrdiff_t>(i - context, 0),
                    all.begin() + std::min(i + context + 1, std::ssize(all)),
                    [](const IndexEntry* near) { return near->awaited_as.empty(); })) {
      ++left_out;
      continue;
    }
    say_left_out();
    const IndexEntry& entry = *all[static_cast<std::size_t>(i)];
    const Html label = entry.awaited_as.empty() ? Html() : Html(" ") + badge(entry.awaited_as);
    rows += row_of(deadlock, "tr.gap", Html("gap") + (entry.gap_awaited ? label : Html()),
                   entry.on_gap) +
            row_of(deadlock, "tr.entry",
                   tag("code", entry.name) + (entry.gap_awaited ? Html() : label), entry.on_record);
  }
  say_left_out();
  return rows;
}

}  // namespace

Html index_pictures(const Deadlock& deadlock) {
  std::map<std::pair<std::string, std::string>, std::vector<SideLock>> by_index;
  for (const Transaction& side : deadlock.report.transactions) {
    for (const Lock& lock : side.holds)
      by_index[{lock.table, lock.index.value_or("")}].push_back({side.number, &lock});
    if (const auto& lock = side.waits_for)
      by_index[{lock->table, lock->index.value_or("")}].push_back({side.number, &*lock, true});
  }
  Html pictures;
  for (const auto& [index, locks] : by_index) {
    const bool has_a_gap = std::ranges::any_of(locks, [](const SideLock& held) {
      return held.lock->kind != LockKind::record && held.lock->kind != LockKind::table;
    });
    if (!has_a_gap || std::ranges::none_of(locks, &SideLock::waits)) continue;
    const Entries entries = entries_of(deadlock, locks);
    if (entries.empty()) continue;
    TextRow headings{fmt::format("{}, index {}", index.first, index.second)};
    for (const Party& party : deadlock.parties)
      headings.push_back(fmt::format("T{}", party.number));
    pictures +=
        tag("table.index", headings_of(headings) + tag("tbody", rows_of(deadlock, entries)));
  }
  if (pictures.empty()) return {};
  return pictures +
         tag("p.faint",
             "The smallest key is at the top. A gap is the space for new keys between two entries. "
             "Several transactions can hold a lock on one gap, and each keeps the others from "
             "inserting there. The report names only the entries that are locked.");
}

}  // namespace unknot::reports::html
