#pragma once

#include <map>
#include <unordered_map>

#include "model/app_log.hpp"

namespace unknot::parsers {

/// One statement, as any of the server's logs gives it.
struct ServerEntry {
  Logger logger = Logger::none;
  std::string connection{};
  bool is_thread_id = true;         ///< Whether `connection` is the id that a report prints.
  std::optional<Timestamp> time{};  ///< Of its end if it has `elapsed`, and else of its arrival.
  bool dated = true;
  std::optional<Micros> elapsed{};
  std::string sql{};  ///< Empty if the server did not keep it.
  Micros lock_time{};
  std::string error{};  ///< Its number.
  Source source{};
};

/// Turns the entries of one stream into events, with a log for each kind of entry.
class ServerEvents {
 public:
  explicit ServerEvents(std::string_view stream) : stream_(stream) {}

  void add_statement(const ServerEntry& entry);

  /// From `entry` on, its connection uses `database`.
  void use(std::string_view database, const ServerEntry& entry);

  /// An event with no statement: the end of a connection, or its `server_thread`.
  void add(EventKind kind, const ServerEntry& entry, std::uint64_t server_thread = 0);

  /// A history's rows come in any order, so they are sorted and given out only with `all`.
  std::vector<AppLog> take(bool all);

  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] std::optional<Micros> first_time() const { return first_time_; }
  [[nodiscard]] std::optional<Source> first_cut() const { return first_cut_; }

 private:
  struct Journal {
    AppLog log{};
    Micros latest{};
    std::unordered_map<std::string, Micros> last_ends{};  ///< By connection.
    std::unordered_map<std::string, std::string> databases{};
    bool prints_starts = false;

    Micros second_of_end(const ServerEntry& entry, Micros printed);
  };

  Journal& journal_for(const ServerEntry& entry);
  Event event_for(EventKind kind, const ServerEntry& entry, Journal& journal);

  std::string stream_;
  std::map<Logger, Journal> journals_;
  std::size_t count_ = 0;
  std::optional<Micros> first_time_;
  std::optional<Source> first_cut_;
};

}  // namespace unknot::parsers
