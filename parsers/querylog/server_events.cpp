#include "parsers/querylog/server_events.hpp"

#include <utility>

#include "model/text.hpp"
#include "parsers/applog/sql_text.hpp"
#include "sql/token.hpp"

namespace unknot::parsers {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_connections = 100'000;
constexpr std::size_t max_history_events = 200'000;

}  // namespace

ServerEvents::Journal& ServerEvents::journal_for(const ServerEntry& entry) {
  const Logger kind = std::min(entry.logger, Logger::binlog);
  const auto [found, is_new] = journals_.try_emplace(kind);
  AppLog& log = found->second.log;
  if (is_new) {
    log = {.file = entry.source.file,
           .stream = concat({stream_, "#", std::to_string(static_cast<int>(kind))}),
           .dated = entry.dated,
           .from_server = true};
  }
  if (!entry.time) return found->second;
  log.utc = entry.time->zone.has_value();
  log.zone = entry.time->zone;
  log.resolution = std::max(log.resolution, entry.time->resolution);
  return found->second;
}

/// In a slow log of whole seconds, old servers print when a statement ended and MariaDB 10.11 when
/// it began. Entries are written as they end, so a time that cannot be an end gives the latter
/// away.
Micros ServerEvents::Journal::second_of_end(const ServerEntry& entry, Micros printed) {
  if (!entry.elapsed) return printed;
  const auto previous = last_ends.find(entry.connection);
  const Micros earliest_end = printed + *entry.elapsed;
  const bool went_back = printed + 1s <= latest && latest < earliest_end + 1s;
  prints_starts |= went_back || (previous != last_ends.end() && previous->second < printed + 1s &&
                                 printed + 1s < previous->second + *entry.elapsed);
  if (!prints_starts) return printed;
  return std::chrono::floor<std::chrono::seconds>(
      latest < earliest_end + 1s ? std::max(earliest_end, latest) : earliest_end);
}

/// Where a log has only whole seconds, a microsecond is added for each entry, to keep their order.
Event ServerEvents::event_for(EventKind kind, const ServerEntry& entry, Journal& journal) {
  Event event{.kind = kind,
              .logger = entry.logger,
              .elapsed = entry.elapsed.value_or(Micros{}),
              .lock_time = entry.lock_time,
              .server_thread =
                  entry.is_thread_id ? to_number<std::uint64_t>(entry.connection).value_or(0) : 0,
              .thread = entry.connection,
              .connection = entry.connection,
              .source = entry.source};
  ++count_;
  if (!entry.time) return event;
  Micros time = entry.time->instant();
  if (entry.time->resolution >= 1s && !is_binlog(entry.logger)) {
    time = journal.second_of_end(entry, time);
    if (time <= journal.latest && journal.latest < time + 1s) time = journal.latest + 1us;
    if (journal.last_ends.size() > max_connections) journal.last_ends.clear();
    // All that is sure is that it began after the one before it.
    const Micros previous = std::exchange(journal.last_ends[entry.connection], time);
    if (entry.elapsed) event.elapsed = std::min(event.elapsed + 1s, time - previous);
  }
  event.time = journal.latest = time;
  if (!first_time_ && entry.dated) first_time_ = time;
  return event;
}

void ServerEvents::add_statement(const ServerEntry& entry) {
  Journal& journal = journal_for(entry);
  std::vector<Event>& events = journal.log.events;
  Event& event = events.emplace_back(
      event_for(entry.elapsed ? EventKind::statement : EventKind::sending, entry, journal));
  if (entry.sql.size() > max_statement_bytes && !first_cut_) first_cut_ = entry.source;
  event.sql = without_terminator(entry.sql).substr(0, max_statement_bytes);
  event.kind = ending_in(event.sql).value_or(event.kind);
  event.met_duplicate = entry.error == "1062" || entry.error == "1586";
  if (entry.error != "1213" && entry.error != "1205") return;
  Event error = event;
  error.kind = entry.error == "1213" ? EventKind::deadlock : EventKind::timeout;
  error.sql.clear();
  if (error.kind == EventKind::deadlock) {
    error.error = std::make_shared<VictimError>(
        VictimError{.at_commit = event.kind == EventKind::commit, .source = entry.source});
  }
  events.push_back(std::move(error));
}

void ServerEvents::use(std::string_view database, const ServerEntry& entry) {
  auto& databases = journal_for(entry).databases;
  if (databases.size() > max_connections) databases.clear();
  std::string& known = databases[entry.connection];
  // A general log tells of each change, and its USE statements are not seen here.
  if (known == database && entry.logger == Logger::slow_log) return;
  known = database;
  ServerEntry change{.logger = entry.logger,
                     .connection = entry.connection,
                     .time = entry.time,
                     .sql = "USE " + sql::quote_name(database),
                     .source = entry.source};
  if (change.time) change.time->wall -= entry.elapsed.value_or(Micros{});
  if (entry.elapsed) change.elapsed = Micros{};
  add_statement(change);
}

void ServerEvents::add(EventKind kind, const ServerEntry& entry, std::uint64_t server_thread) {
  Journal& journal = journal_for(entry);
  Event& event = journal.log.events.emplace_back(event_for(kind, entry, journal));
  if (server_thread != 0) event.server_thread = server_thread;
  if (kind == EventKind::disconnect) journal.databases.erase(entry.connection);
}

std::vector<AppLog> ServerEvents::take(bool all) {
  std::vector<AppLog> taken;
  for (auto& [kind, journal] : journals_) {
    std::vector<Event>& held = journal.log.events;
    const bool is_history = kind == Logger::history;
    if (held.empty() || (is_history && !all && held.size() < max_history_events)) continue;
    std::vector<Event> events = std::exchange(held, {});
    if (is_history) std::ranges::stable_sort(events, {}, &Event::time);
    taken.emplace_back(journal.log).events = std::move(events);
  }
  return taken;
}

}  // namespace unknot::parsers
