#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace unknot::io {

/// Bytes that have to be read again: in memory while they are few, and then in a temporary file
/// that has no name. There they are packed, since a log shrinks to a tenth in less time than a disk
/// takes to write it. Throws ReadError.
class Spool {
 public:
  /// LZ4's "acceleration". What is small beside its input is not worth the time to pack well.
  enum class Packing : std::uint16_t { tight = 1, loose = 1000 };

  /// Each is packed by itself.
  static constexpr std::size_t frame_bytes = std::size_t{64} * 1024;

  /// `max_bytes` is before packing. It also leaves half of the free space alone.
  explicit Spool(std::uint64_t max_bytes, Packing packing = Packing::tight)
      : max_bytes_(max_bytes), packing_(packing) {}
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;
  ~Spool();

  /// `name` is for the message if there is no room.
  void append(std::string_view bytes, std::string_view name);

  [[nodiscard]] std::uint64_t size() const { return in_file() + tail_.size(); }

  /// Several threads may read at once.
  void read(std::uint64_t offset, std::span<char> into) const;

 private:
  [[nodiscard]] std::uint64_t in_file() const { return (frame_starts_.size() - 1) * frame_bytes; }
  void open();
  void write_whole_frames();
  void write_frame(std::string_view bytes);
  void read_frame(std::size_t frame, std::span<char, frame_bytes> bytes) const;

  std::uint64_t max_bytes_;
  Packing packing_;
  std::uint64_t room_ = UINT64_MAX;  ///< For the file.
  int descriptor_ = -1;
  std::vector<std::uint64_t> frame_starts_{0};  ///< In the file, and then its end.
  std::string tail_;                            ///< Not yet in the file.
};

}  // namespace unknot::io
