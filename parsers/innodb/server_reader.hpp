#pragma once

#include <vector>

#include "model/report.hpp"
#include "parsers/innodb/passage_reader.hpp"
#include "parsers/innodb/ring_joiner.hpp"

namespace unknot::parsers {

struct ServerOutput {
  std::vector<Report> reports{};
  std::vector<Warning> warnings{};
  bool recognised = false;  ///< It is a server's output, whether or not it holds a deadlock.
  bool incomplete = false;  ///< A deadlock may have been lost from it.
};

/// Reads status output and error logs: decides which passages are deadlocks, repairs those that
/// need it, and says what is missing from them.
class ServerReader {
 public:
  ServerReader();
  ServerReader(const ServerReader&) = delete;
  ServerReader& operator=(const ServerReader&) = delete;
  ~ServerReader() = default;

  /// Returns whether the line is the server's.
  bool feed(std::string_view text, Source source);
  /// Whether the last line was inside a status dump, most of which we have no use for.
  [[nodiscard]] bool in_status() const { return in_status_; }
  ServerOutput finish();

 private:
  void weigh(Passage passage);
  void accept(Passage passage);
  void accept_headless(std::optional<Report> report);
  void warn_of_gaps(const Report& report);
  void warn(std::string code, std::string text, Source source);
  void warn_once(std::string code, std::string text, Source source);

  PassageReader passages_;
  RingJoiner rings_;
  ServerOutput output_;
  bool in_status_ = false;
  Source status_before_deadlock_;  ///< A status that has not yet reached its deadlock section.
  Source first_log_entry_;
  Source first_loose_line_;  ///< A lock or a thread outside any report or status.
};

}  // namespace unknot::parsers
