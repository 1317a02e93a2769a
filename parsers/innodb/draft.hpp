#pragma once

#include <optional>
#include <vector>

#include "model/report.hpp"
#include "parsers/innodb/line_kind.hpp"

namespace unknot::parsers {

/// One report while its lines come in: which transaction, lock and record each belongs to.
class Draft {
 public:
  Draft(Source source, std::optional<Timestamp> time);

  /// False if the line has no place here, or is not whole.
  bool add(const ClassifiedLine& line, Source source);

  void set_statement(std::string_view text, std::size_t thread_line_size, bool ends_unclosed);

  /// Whether `line` starts the next report instead.
  [[nodiscard]] bool ends_before(const ClassifiedLine& line) const;
  [[nodiscard]] bool has_victim_line() const { return report_.victim_source.line != 0; }
  [[nodiscard]] bool has_headings() const { return report_.has_headings; }
  [[nodiscard]] bool is_galera() const { return galera_; }
  /// Whether the server itself said that a deadlock starts here.
  [[nodiscard]] bool announced() const { return announced_; }
  /// Whether `lock` is that of the transaction being read.
  [[nodiscard]] bool owns(const Lock& lock) const;

  /// Gives each lock to its owner.
  Report finish();

 private:
  enum class Section { none, holds, waiting, conflicting };
  struct PrintedLock {
    Lock lock{};
    Section section = Section::none;
    std::size_t under = 0;  ///< The transaction under which it stands.
  };

  Transaction& current(int number, Source source);
  void open_transaction(int number, Source source);
  bool open_section(Section section, const ClassifiedLine& line, Source source);
  bool add_lock(std::string_view line, Source source);
  bool place_last_lock(Source source);
  bool add_record(std::string_view line, Source source);
  bool add_victim(std::string_view text, Source source);
  void hand_over(PrintedLock& printed);
  [[nodiscard]] Layout layout() const;

  Report report_;
  std::vector<PrintedLock> locks_;
  Section section_ = Section::none;
  bool in_lock_ = false;
  bool announced_ = false;
  bool galera_ = false;
  bool unnumbered_wait_ = false;
};

}  // namespace unknot::parsers
