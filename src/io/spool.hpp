#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace unknot::io {

/// Bytes that have to be read again: in memory while they are few, and then in a temporary file
/// that has no name. Throws ReadError.
class Spool {
 public:
  /// It also leaves half of the free space alone.
  explicit Spool(std::uint64_t max_bytes) : max_bytes_(max_bytes) {}
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;
  ~Spool();

  /// `name` is for the message if there is no room.
  void append(std::string_view bytes, std::string_view name);

  [[nodiscard]] std::uint64_t size() const { return written_ + tail_.size(); }

  /// Several threads may read at once.
  void read(std::uint64_t offset, std::span<char> into) const;

 private:
  void write_out(std::string_view bytes);

  std::uint64_t max_bytes_;
  int descriptor_ = -1;
  std::uint64_t written_ = 0;
  std::string tail_;  ///< Not yet in the file.
};

}  // namespace unknot::io
