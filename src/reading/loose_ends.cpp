#include "reading/loose_ends.hpp"

#include <utility>

#include "model/text.hpp"
#include "sql/prepared.hpp"

namespace unknot::reading {
namespace {

constexpr std::size_t max_of_a_channel = 1000;
constexpr std::size_t max_held = 100'000;

bool ends_a_transaction(EventKind kind) {
  return kind == EventKind::commit || kind == EventKind::rollback || kind == EventKind::end ||
         kind == EventKind::disconnect;
}

}  // namespace

void LooseEnds::add(AppLog part) {
  std::vector<Event> events = std::exchange(part.events, {});
  Log& log = logs_[{part.stream, part.serial}];
  log.heading = std::move(part);
  for (Event& event : events) {
    Channel& channel = log.channels[event.channel()];
    add(std::move(event), channel);
  }
}

void LooseEnds::add(Event event, Channel& channel) {
  const auto command = event.sql.empty() ? std::nullopt : sql::command_in(event.sql);
  if (command && command->command != sql::Command::ddl && !command->database.empty()) {
    channel.last_use = std::move(event);
    return;
  }
  const bool ends = ends_a_transaction(event.kind) || event.kind == EventKind::deadlock;
  const bool begins = (command && command->command == sql::Command::begin) ||
                      event.kind == EventKind::received ||
                      (!channel.open.empty() && channel.open.back().trace != event.trace);
  if (ends || begins) {
    held_ -= std::exchange(channel.open, {}).size();
    if (!channel.first_end) {
      channel.first_end = event;
      channel.first_end->kind = ends_a_transaction(event.kind) ? event.kind : EventKind::end;
      channel.first_end->sql.clear();
    }
  }
  if (ends || channel.open.size() == max_of_a_channel || held_ == max_held) return;
  channel.open.push_back(std::move(event));
  ++held_;
}

std::vector<AppLog> LooseEnds::take() {
  std::vector<AppLog> all;
  for (auto& [name, log] : logs_) {
    std::vector<Event>& events = log.heading.events;
    for (auto& [id, channel] : log.channels) {
      if (channel.first_end) events.push_back(std::move(*channel.first_end));
      if (channel.last_use) events.push_back(std::move(*channel.last_use));
      append(events, std::move(channel.open));
    }
    std::ranges::stable_sort(events, {}, [](const Event& event) { return event.source.line; });
    if (!events.empty()) all.push_back(std::move(log.heading));
  }
  return all;
}

}  // namespace unknot::reading
