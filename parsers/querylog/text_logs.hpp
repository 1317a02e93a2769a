#pragma once

// The server's logs of statements, as text. Each reader finds its footing at any entry, so that a
// large log can be read in windows. `feed` returns whether the line is its own.

#include "parsers/querylog/server_events.hpp"

namespace unknot::parsers {

/// Whether `line` starts some other output, and so does not go on with `statement`.
bool interrupts(std::string_view statement, std::string_view line);

/// Stops growing at the limit on statements.
void append_line(std::string& statement, std::string_view line);

class SlowLog {
 public:
  explicit SlowLog(ServerEvents& events) : events_(events) {}

  bool feed(std::string_view line, Source source);
  void flush();
  [[nodiscard]] bool is_idle() const { return !entry_; }

 private:
  void read_heading(std::string_view line);

  ServerEvents& events_;
  std::optional<ServerEntry> entry_;
  std::string
      database_;  ///< It is printed where it differs from the last entry's, whosever that is.
  std::optional<Timestamp> time_;  ///< MariaDB prints it only when the second changes.
  bool in_body_ = false;
};

class GeneralLog {
 public:
  explicit GeneralLog(ServerEvents& events) : events_(events) {}

  bool feed(std::string_view line, Source source);
  void flush();
  [[nodiscard]] bool is_idle() const { return !entry_; }

 private:
  ServerEvents& events_;
  std::optional<ServerEntry> entry_;
  std::string command_;
  std::optional<Timestamp> time_;  ///< As for the slow log.
};

/// What an entry of the general log, from its file or its table, adds to `events`.
void add_command(std::string_view command, const ServerEntry& entry, ServerEvents& events);

/// What `mysqlbinlog -v` prints.
class Binlog {
 public:
  explicit Binlog(ServerEvents& events) : events_(events) {}

  bool feed(std::string_view line, Source source);
  void flush();
  [[nodiscard]] bool is_idle() const { return reading_ == Reading::nothing; }

 private:
  enum class Reading : std::uint8_t { nothing, query, annotation, rows, other };

  /// One row's change.
  struct Image {
    std::string head{};  ///< "UPDATE `db`.`t`"
    std::vector<std::pair<std::string, std::string>> before{};
    std::vector<std::pair<std::string, std::string>> after{};
    bool in_set = false;
    Source source{};
  };

  void read_heading(std::string_view line, Source source);
  void read_query(std::string_view line, Source source);
  void read_image(std::string_view line, Source source);
  void add(std::string sql, Source source, Logger logger = Logger::binlog);

  ServerEvents& events_;
  Reading reading_ = Reading::nothing;
  std::optional<Timestamp> time_;
  std::string thread_;
  std::size_t transactions_ = 0;
  bool annotated_ = false;  ///< The rows that follow have their statement.
  std::string text_;
  Source text_source_;
  Image image_;
};

}  // namespace unknot::parsers
