#include "linking/instances.hpp"

#include <tuple>

#include "model/servers.hpp"
#include "model/text.hpp"

namespace unknot::linking {
namespace {

using namespace std::chrono_literals;

std::optional<Micros> first_time(const std::vector<Event>& events) {
  const auto timed =
      std::ranges::find_if(events, [](const Event& event) { return event.time.has_value(); });
  return timed == events.end() ? std::nullopt : timed->time;
}

/// How long after `chain` ends `log` starts, if it can be its next file.
std::optional<Micros> gap_to(const InstanceLog& chain, std::string_view chain_stream,
                             const AppLog& log) {
  const auto end = chain.events.back().time;
  const auto start = first_time(log.events);
  if (!end || !start || chain.instance.utc != log.utc || chain.instance.dated != log.dated ||
      chain_stream != log.stream || *start < *end - 200ms) {
    return std::nullopt;
  }
  const std::string_view previous = chain.instance.files.back();
  if (log.from_server && folder_of(previous) != folder_of(log.file)) return std::nullopt;
  const bool same_family = previous != log.file && family_of(previous) == family_of(log.file);
  return same_family || *start - *end < 5s ? std::optional(*start - *end) : std::nullopt;
}

bool is_same_line(const Event& a, const Event& b) {
  return std::tie(a.time, a.kind, a.thread, a.trace, a.connection, a.sql) ==
         std::tie(b.time, b.kind, b.thread, b.trace, b.connection, b.sql);
}

/// A rotation that copies a file can leave its last lines at the start of the next as well.
void drop_overlap(const InstanceLog& chain, AppLog& log) {
  const std::vector<Event>& known = chain.events;
  if (log.events.empty() || !log.events[0].time || known.back().time < log.events[0].time ||
      family_of(chain.instance.files.back()) != family_of(log.file))
    return;
  // One line alone may be a statement that was sent twice.
  for (auto from = known.begin(); known.end() - from >= 2; ++from) {
    const auto [known_end, own_end] =
        std::mismatch(from, known.end(), log.events.begin(), log.events.end(), is_same_line);
    if (known_end != known.end()) continue;
    log.events.erase(log.events.begin(), own_end);
    return;
  }
}

}  // namespace

std::string family_of(std::string_view file) {
  constexpr std::size_t shortest_date = 8;
  std::string family;
  for (std::size_t at = 0; at < file.size();) {
    const std::size_t end = std::min(file.find_first_not_of("0123456789-_.", at), file.size());
    const std::string_view run = file.substr(at, end - at);
    const auto digits = static_cast<std::size_t>(std::ranges::count_if(run, is_digit));
    const bool is_mark = digits >= shortest_date || (digits > 0 && run.starts_with('.'));
    family += is_mark ? run.substr(run.size() - (run.ends_with('.') ? 1 : 0)) : run;
    family += file.substr(end, 1);
    at = end + 1;
  }
  for (const std::string_view suffix : {".gz", ".zst", ".xz", ".bz2"}) {
    if (family.ends_with(suffix)) family.resize(family.size() - suffix.size());
  }
  return family;
}

void apply_zones(std::vector<AppLog>& logs, const ZoneOverride& zone_of) {
  for (AppLog& log : logs) {
    if (!zone_of || log.from_server || log.utc || !log.dated) continue;
    for (Event& event : log.events) {
      const auto zone = event.time ? zone_of(log.file, *event.time) : std::nullopt;
      if (!zone || !event.time) continue;
      *event.time -= *zone;
      log.zone = zone;
      log.utc = true;
    }
  }
}

std::vector<InstanceLog> join_rotated(std::vector<AppLog> logs) {
  std::ranges::stable_sort(
      logs, {}, [](const AppLog& log) { return std::tuple(first_time(log.events), log.file); });
  std::vector<InstanceLog> chains;
  std::vector<std::string> streams;
  for (AppLog& log : logs) {
    for (std::size_t i = 0; i < chains.size(); ++i) {
      if (streams[i] == log.stream && chains[i].instance.files.back() != log.file)
        drop_overlap(chains[i], log);
    }
    if (log.events.empty()) continue;
    std::optional<std::tuple<bool, Micros, std::size_t>> best;
    for (std::size_t i = 0; i < chains.size(); ++i) {
      const auto gap = gap_to(chains[i], streams[i], log);
      if (!gap) continue;
      const std::tuple fit(family_of(chains[i].instance.files.back()) != family_of(log.file), *gap,
                           i);
      if (!best || fit < *best) best = fit;
    }
    if (!best) {
      chains.push_back(
          {{.timed = first_time(log.events).has_value(), .dated = log.dated, .utc = log.utc}});
      streams.push_back(log.stream);
    }
    InstanceLog& chain = best ? chains[std::get<2>(*best)] : chains.back();
    add_once(chain.instance.files, log.file);
    if (log.zone) chain.instance.zone = log.zone;
    chain.instance.resolution = std::max(chain.instance.resolution, log.resolution);
    append(chain.events, std::move(log.events));
  }
  return chains;
}

}  // namespace unknot::linking
