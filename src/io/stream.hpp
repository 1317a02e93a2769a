#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace unknot::io {

/// A source of bytes, read a block at a time.
class Stream {
 public:
  Stream() = default;
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  virtual ~Stream() = default;

  /// The next block, valid until the next call. Empty at the end.
  std::string_view next();

  /// What `next` will return: at least `size` bytes, unless the stream is shorter.
  std::string_view peek(std::size_t size);

  /// Whether its bytes are those of a regular file, which can be read again at any offset.
  [[nodiscard]] virtual bool is_plain_file() const { return false; }

 private:
  virtual std::string_view read_block() = 0;

  std::string peeked_;
  bool has_peeked_ = false;
};

/// How messages and reports name `path`; "-" is standard input.
std::string display_name(const std::string& path);

std::unique_ptr<Stream> open_file(const std::string& path);

/// A part of a plain file that has been read before.
void read_again(const std::string& path, std::uint64_t offset, std::span<char> into);

/// Unpacked, and in UTF-8.
std::unique_ptr<Stream> open_text(const std::string& path, const std::string& encoding);

/// Unpacks gzip, zstd, xz or bzip2, known by their magic numbers; passes anything else through.
std::unique_ptr<Stream> decompressed(std::unique_ptr<Stream> stream, const std::string& name);

/// Converts to UTF-8 from what a BOM declares, or else from `encoding` if it is not empty.
std::unique_ptr<Stream> as_utf8(std::unique_ptr<Stream> stream, const std::string& encoding,
                                const std::string& name);

}  // namespace unknot::io
