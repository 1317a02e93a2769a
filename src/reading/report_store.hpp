#pragma once

#include "io/spool.hpp"
#include "model/report.hpp"

namespace unknot::reading {

/// Keeps reports as bytes, which go to a temporary file once they are many. The bytes mean nothing
/// to another process.
class ReportStore {
 public:
  explicit ReportStore(std::uint64_t max_bytes) : spool_(max_bytes, io::Spool::Packing::loose) {}

  /// Returns the place from which `get` gives it back.
  std::uint64_t put(const Report& report);
  Report get(std::uint64_t place);

  /// The same, into the memory of a report that is no longer needed.
  void get(std::uint64_t place, Report& report);

 private:
  /// `size` bytes from `place` on. They last until the next call.
  const char* read(std::uint64_t place, std::size_t size);

  io::Spool spool_;
  std::string packed_;
  std::string window_;  ///< Reports are mostly taken in order, so several are read at once.
  std::uint64_t window_place_ = 0;
};

}  // namespace unknot::reading
