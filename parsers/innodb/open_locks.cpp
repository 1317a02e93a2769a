#include "parsers/innodb/open_locks.hpp"

#include "model/text.hpp"
#include "parsers/innodb/line_parsers.hpp"

namespace unknot::parsers {

OpenLocks read_open_locks(std::string_view status) {
  OpenLocks open;
  status.remove_prefix(std::min(status.find("\nLIST OF TRANSACTIONS"), status.size()));
  for (const std::string_view raw : split(status, '\n')) {
    const std::string_view line = trim(raw);
    if (line.starts_with("RECORD LOCKS") || line.starts_with("TABLE LOCK")) {
      std::optional<Lock> lock;
      read_lock_line(line, lock);
      if (lock) open.locks.push_back(std::move(*lock));
    } else if (line.ends_with("SUPPRESSING FURTHER PRINTS")) {
      open.complete = false;
    } else if (!open.locks.empty() && line.starts_with("Record lock")) {
      read_record_line(line, {}, open.locks.back());
    } else if (!open.locks.empty() && !open.locks.back().records.empty() && !line.empty() &&
               is_digit(line[0])) {
      read_field_line(line, open.locks.back().records.back());
    }
  }
  return open;
}

}  // namespace unknot::parsers
