#include "parsers/querylog/session_views.hpp"

#include <utility>

#include "model/text.hpp"
#include "sql/literals.hpp"

namespace unknot::parsers {
namespace {

std::uint64_t id_in(std::string_view cell) {
  return to_number<std::uint64_t>(cell).value_or(0);
}

/// MariaDB gives 0 to all that have written nothing.
std::string trx_in(std::string_view cell) {
  return std::string(cell == "0" ? "" : cell);
}

std::optional<Micros> seconds_in(std::string_view cell) {
  const auto seconds = to_number<std::uint32_t>(cell);
  return seconds ? std::optional<Micros>(std::chrono::seconds(*seconds)) : std::nullopt;
}

std::optional<Micros> time_in(std::string_view cell) {
  const std::optional<Timestamp> time = parse_timestamp(cell);
  return time ? std::optional(time->wall) : std::nullopt;
}

/// The sys views leave out the middle of a statement. What follows may begin inside a value.
void set_statement(ShownSession& session, std::string_view text, std::size_t cut_at = 0) {
  const std::size_t gap = cut_at == 0 ? text.find(" ... ") : std::string_view::npos;
  session.statement = text.substr(0, gap);
  session.statement_cut = gap != std::string_view::npos || (cut_at > 0 && text.size() == cut_at);
}

/// "X,REC_NOT_GAP", and an id that has the space, the page and the heap number after its first
/// part.
Lock lock_of(std::string_view mode, std::string_view type, std::string_view id, Source source) {
  using enum LockMode;
  Lock lock{.source = source};
  for (const LockMode known : {shared, exclusive, intention_shared, intention_exclusive}) {
    if (mode.substr(0, mode.find(',')) == name_of(known)) lock.mode = known;
  }
  if (mode == "AUTO_INC") lock.mode = auto_inc;
  if (contains(mode, ",GAP")) lock.kind = LockKind::gap;
  if (contains(mode, "REC_NOT_GAP")) lock.kind = LockKind::record;
  if (contains(mode, "INSERT_INTENTION")) lock.kind = LockKind::insert_intention;
  if (type == "TABLE") lock.kind = LockKind::table;
  const std::vector<std::string_view> parts = split(id, ':');
  constexpr std::size_t with_an_event = 6;
  const std::size_t first = parts.size() == with_an_event ? 2 : 1;
  if (lock.kind == LockKind::table || parts.size() < first + 3) return lock;
  lock.space = id_in(parts[first]);
  lock.page = id_in(parts[first + 1]);
  lock.records.push_back(
      {.heap_no = static_cast<std::uint32_t>(id_in(parts[first + 2])), .source = source});
  return lock;
}

ShownSession transaction_in(const ExportedRow& row) {
  ShownSession session{.id = {id_in(row["trx_mysql_thread_id"]), 0, trx_in(row["trx_id"])},
                       .in_transaction = true,
                       .waits_for_row = row["trx_state"] == "LOCK WAIT",
                       .began = time_in(row["trx_started"]),
                       .wait_began = time_in(row["trx_wait_started"]),
                       .rows_locked = to_number<std::uint64_t>(row["trx_rows_locked"]),
                       .rows_changed = to_number<std::uint64_t>(row["trx_rows_modified"]),
                       .source = row.source};
  set_statement(session, row["trx_query"], 1024);
  if (has(row.columns, "trx_query")) session.idle = session.statement.empty();
  if (!row["trx_requested_lock_id"].empty())
    session.waits_for = lock_of("X", "", row["trx_requested_lock_id"], row.source);
  return session;
}

/// `side` is "waiting_" or "blocking_". Other tables than the sys view have only the ids.
ShownSession side_in(const ExportedRow& row, std::string_view side) {
  const auto cell = [&](std::string_view name) { return row[concat({side, name})]; };
  const std::string_view raw_side = side == "waiting_" ? "requesting_" : side;
  ShownSession session{
      .id = {.thread = id_in(cell("pid")), .instrumented = id_in(cell("thread_id"))},
      .began = time_in(cell("trx_started")),
      .rows_locked = to_number<std::uint64_t>(cell("trx_rows_locked")),
      .rows_changed = to_number<std::uint64_t>(cell("trx_rows_modified")),
      .source = row.source};
  for (const std::string_view id : {cell("trx_id"), row[concat({raw_side, "trx_id"})],
                                    row[concat({raw_side, "engine_transaction_id"})]}) {
    if (!id.empty()) session.id.trx = trx_in(id);
  }
  set_statement(session, cell("query"));
  if (has(row.columns, concat({side, "query"}))) session.idle = session.statement.empty();
  const std::string_view account = cell("account");
  session.user = account.substr(0, account.rfind('@'));
  session.host = account.substr(std::min(account.size(), session.user.size() + 1));
  return session;
}

void add_row_wait(const ExportedRow& row, Snapshot& snapshot) {
  ShownSession waiter = side_in(row, "waiting_");
  ShownSession blocker = side_in(row, "blocking_");
  waiter.waits_for_row = waiter.in_transaction = blocker.in_transaction = true;
  waiter.wait_began = time_in(row["wait_started"]);
  waiter.waited = seconds_in(row["wait_age_secs"]);
  if (waiter.wait_began && waiter.waited && !snapshot.time)
    snapshot.time = {*waiter.wait_began + *waiter.waited};
  if (const std::vector<sql::Token> name = sql::tokenize(row["locked_table"]); !name.empty()) {
    Lock& lock = waiter.waits_for.emplace(
        lock_of(row["waiting_lock_mode"], row["locked_type"], row["waiting_lock_id"], row.source));
    lock.table = name.back().unquoted();
    if (name.size() > 1) lock.schema = name[0].unquoted();
    if (!row["locked_index"].empty()) lock.index = row["locked_index"];
  }
  const bool is_named = blocker.id.thread != 0 || !blocker.id.trx.empty();
  if (is_named) waiter.blocked_by.push_back(blocker.id);
  if (waiter.id.thread != 0 || !waiter.id.trx.empty()) {
    snapshot.add(std::move(waiter));
  } else if (!row["blocking_lock_id"].empty()) {
    // A reader on MariaDB has no id. Other views show which record it waits for.
    blocker.holds.push_back(lock_of("X", "", row["blocking_lock_id"], row.source));
  }
  if (is_named) snapshot.add(std::move(blocker));
}

/// It names every session that has a lock on the table, whether or not that is in the way.
void add_metadata_wait(const ExportedRow& row, Snapshot& snapshot) {
  for (const std::string_view side : {"waiting_", "blocking_"}) {
    ShownSession session = side_in(row, side);
    session.waits_for_metadata = side == "waiting_";
    if (session.waits_for_metadata) session.waited = seconds_in(row["waiting_query_secs"]);
    session.metadata.push_back({std::string(row["object_schema"]), std::string(row["object_name"]),
                                std::string(row[concat({side, "lock_type"})]),
                                !session.waits_for_metadata});
    snapshot.add(std::move(session));
  }
}

/// The statement that made the list is in it.
bool lists_processes(std::string_view statement) {
  const std::vector<sql::Token> tokens = sql::tokenize(statement);
  return !tokens.empty() && tokens[0].is_any({"show", "select"}) &&
         std::ranges::adjacent_find(tokens, [](const sql::Token& before, const sql::Token& name) {
           return before.is_any({"show", "full", "from", "."}) && name.is_name() &&
                  equal_ignoring_case(name.unquoted(), "processlist");
         }) != tokens.end();
}

void add_process(const ExportedRow& row, Snapshot& snapshot) {
  const std::string_view command = row["command"];
  if (command == "Daemon" || command.starts_with("Binlog")) return;
  ShownSession session;
  session.id.thread = id_in(row["id"]);
  session.user = row["user"];
  session.database = row["db"];
  session.host = row["host"].substr(0, row["host"].rfind(':'));
  session.idle = command == "Sleep";
  session.waits_for_metadata = row["state"] == "Waiting for table metadata lock";
  session.in_state_for = seconds_in(row["time"]);
  session.source = row.source;
  set_statement(session, row["info"], 100);
  if (session.waits() || !lists_processes(session.statement)) snapshot.add(std::move(session));
}

ShownSession row_lock_in(const ExportedRow& row) {
  ShownSession session{.id = {0, id_in(row["thread_id"]), trx_in(row["engine_transaction_id"])},
                       .in_transaction = true,
                       .waits_for_row = row["lock_status"] == "WAITING",
                       .source = row.source};
  Lock lock = lock_of(row["lock_mode"], row["lock_type"], row["engine_lock_id"], row.source);
  lock.schema = row["object_schema"];
  lock.table = row["object_name"];
  if (!row["index_name"].empty()) lock.index = row["index_name"];
  sql::Normalized data;
  data.read(row["lock_data"]);
  if (!lock.records.empty() && !data.literals.empty()) {
    Key& key = lock.records[0].own_key();
    key.guessed = true;
    for (const sql::Token& value : data.literals)
      key.parts.push_back(
          {.value = sql::text_in(value), .quoted = value.kind != sql::TokenKind::number});
  }
  if (session.waits_for_row) {
    session.waits_for = std::move(lock);
  } else {
    session.holds.push_back(std::move(lock));
  }
  return session;
}

/// MariaDB's metadata_lock_info has other names, and only the locks that are granted.
void add_metadata_lock(const ExportedRow& row, Snapshot& snapshot) {
  const bool is_info = has(row.columns, "table_name");
  if (is_info ? row["table_name"].empty() : row["object_type"] != "TABLE") return;
  const bool pending = row["lock_status"] == "PENDING";
  snapshot.add(
      {.id = {id_in(row[is_info ? "thread_id" : "processlist_id"]), id_in(row["owner_thread_id"])},
       .waits_for_metadata = pending,
       .metadata = {{std::string(row[is_info ? "table_schema" : "object_schema"]),
                     std::string(row[is_info ? "table_name" : "object_name"]),
                     std::string(row[is_info ? "lock_mode" : "lock_type"]), !pending}},
       .source = row.source});
}

}  // namespace

std::optional<View> SessionViews::view_with(const std::vector<std::string>& columns) {
  struct Mark {
    std::string_view one;
    std::string_view other;
    View view;
  };
  constexpr auto marks = std::to_array<Mark>({
      {"trx_mysql_thread_id", "trx_state", View::transactions},
      {"waiting_trx_id", "blocking_trx_id", View::row_waits},
      {"requesting_trx_id", "blocking_trx_id", View::row_waits},
      {"requesting_engine_transaction_id", "blocking_engine_transaction_id", View::row_waits},
      {"waiting_lock_type", "blocking_lock_type", View::metadata_waits},
      {"waiting_pid", "blocking_pid", View::row_waits},
      {"command", "info", View::processlist},
      {"engine_transaction_id", "lock_status", View::row_locks},
      {"object_type", "lock_status", View::metadata_locks},
      {"lock_duration", "table_name", View::metadata_locks},
  });
  for (const Mark& mark : marks) {
    if (has(columns, mark.one) && has(columns, mark.other)) return mark.view;
  }
  return std::nullopt;
}

void SessionViews::add(View view, const ExportedRow& row) {
  if (row.is_first || snapshots_.empty() || snapshots_.back().view != view)
    snapshots_.emplace_back(view, parse_timestamp(row["now"]));
  has_any_ |= view != View::threads;
  Snapshot& snapshot = snapshots_.back();
  switch (view) {
    case View::transactions: snapshot.add(transaction_in(row)); break;
    case View::row_waits: add_row_wait(row, snapshot); break;
    case View::metadata_waits: add_metadata_wait(row, snapshot); break;
    case View::threads:
      snapshot.add(
          {.id = {id_in(row["processlist_id"]), id_in(row["thread_id"])}, .source = row.source});
      break;
    case View::processlist: add_process(row, snapshot); break;
    case View::row_locks: snapshot.add(row_lock_in(row)); break;
    case View::metadata_locks: add_metadata_lock(row, snapshot); break;
    case View::status: break;
  }
}

std::vector<Snapshot> SessionViews::take(bool all) {
  std::vector<Snapshot> taken = std::exchange(snapshots_, {});
  if (!all && !taken.empty()) {
    snapshots_.push_back(std::move(taken.back()));
    taken.pop_back();
  }
  return taken;
}

}  // namespace unknot::parsers
