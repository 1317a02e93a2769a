#include "linking/appenders.hpp"

#include <set>
#include <tuple>
#include <unordered_set>

#include "model/text.hpp"

namespace unknot::linking {
namespace {

using Hashes = std::unordered_set<std::uint64_t>;

std::uint64_t record_of(const Event& event) {
  return stable_hash(event.thread.text() + event.connection) ^
         static_cast<std::uint64_t>((event.time.value_or(Micros{}).count() * 16) +
                                    static_cast<int>(event.kind));
}

/// What another file of the same process would show too.
struct Traits {
  explicit Traits(const InstanceLog& log) {
    for (const Event& event : log.events) {
      if (event.thread.empty()) continue;
      threads.insert(event.thread.hash());
      records.insert(record_of(event));
      if (!event.trace.empty())
        traced_threads.insert(mixed(event.thread.hash(), event.trace.hash()));
      has_sql |= !event.sql.empty();
    }
  }

  Hashes threads;
  Hashes records;
  Hashes traced_threads;
  bool has_sql = false;
};

/// A retry can bring a trace to another instance's thread of the same name, but not most traces.
bool mostly_shared(const Hashes& a, const Hashes& b) {
  const auto shared = static_cast<std::size_t>(
      std::ranges::count_if(a, [&](std::uint64_t mark) { return b.contains(mark); }));
  return 2 * shared > std::min(a.size(), b.size());
}

/// With no trace to go by, a file without SQL belongs to the only one that has SQL on its threads.
bool from_one_process(const Traits& a, const Traits& b, std::size_t files_with_sql) {
  if (mostly_shared(a.records, b.records) || mostly_shared(a.traced_threads, b.traced_threads))
    return true;
  const bool untraced = a.traced_threads.empty() || b.traced_threads.empty();
  return untraced && files_with_sql == 1 && a.has_sql != b.has_sql &&
         mostly_shared(a.threads, b.threads);
}

/// Each file's own order is kept, though its times may be a little out of order.
void merge_into(InstanceLog& log, InstanceLog other) {
  std::multiset<std::uint64_t> known;
  for (const Event& event : log.events) known.insert(record_of(event));
  std::vector<Event> merged;
  auto own = log.events.begin();
  for (Event& event : other.events) {
    if (!known.extract(record_of(event)).empty()) continue;
    const auto key = [](const Event& e) {
      return std::tuple(e.time, e.kind != EventKind::received, e.kind);
    };
    for (; own != log.events.end() && key(*own) <= key(event); ++own)
      merged.push_back(std::move(*own));
    merged.push_back(std::move(event));
  }
  std::move(own, log.events.end(), std::back_inserter(merged));
  log.events = std::move(merged);
  for (const std::string_view file : other.instance.files) add_once(log.instance.files, file);
  if (other.instance.zone) log.instance.zone = other.instance.zone;
  log.instance.resolution = std::max(log.instance.resolution, other.instance.resolution);
}

}  // namespace

std::vector<InstanceLog> merge_appenders(std::vector<InstanceLog> logs) {
  if (logs.size() < 2) return logs;
  std::vector<Traits> traits(logs.begin(), logs.end());
  for (std::size_t later = logs.size(); later-- > 1;) {
    const auto files_with_sql =
        static_cast<std::size_t>(std::ranges::count_if(traits, &Traits::has_sql));
    for (std::size_t earlier = 0; earlier < later; ++earlier) {
      const Instance& a = logs[earlier].instance;
      const Instance& b = logs[later].instance;
      if (a.utc != b.utc || a.dated != b.dated ||
          !from_one_process(traits[earlier], traits[later], files_with_sql))
        continue;
      merge_into(logs[earlier], std::move(logs[later]));
      traits[earlier] = Traits(logs[earlier]);
      logs.erase(logs.begin() + static_cast<std::ptrdiff_t>(later));
      traits.erase(traits.begin() + static_cast<std::ptrdiff_t>(later));
      break;
    }
  }
  return logs;
}

}  // namespace unknot::linking
