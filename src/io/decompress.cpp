#include <archive.h>
#include <fmt/core.h>
#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <array>
#include <vector>

#include "io/errors.hpp"
#include "io/stream.hpp"

namespace unknot::io {
namespace {

using namespace std::string_view_literals;

[[noreturn]] void refuse_archive(std::string_view name, const char* cause) {
  throw ReadError(fmt::format("{}: the compressed data is cut short or corrupt ({}); copy it again",
                              name, cause != nullptr ? cause : "it ends early"));
}

/// libarchive reads gzip too, but does not check its CRC.
class GzipStream : public Stream {
 public:
  GzipStream(std::unique_ptr<Stream> packed, std::string name)
      : packed_(std::move(packed)), name_(std::move(name)) {
    constexpr int with_gzip_header = 16 + MAX_WBITS;
    if (inflateInit2(&state_, with_gzip_header) != Z_OK) throw std::bad_alloc();
  }

  ~GzipStream() override { inflateEnd(&state_); }

 private:
  std::string_view read_block() override {
    state_.next_out = reinterpret_cast<Bytef*>(block_.data());
    state_.avail_out = static_cast<uInt>(block_.size());
    while (state_.avail_out > 0 && (state_.avail_in > 0 || refill())) {
      const int status = inflate(&state_, Z_NO_FLUSH);
      if (status != Z_OK && status != Z_STREAM_END) refuse_archive(name_, state_.msg);
      in_member_ = status == Z_OK;
      if (!in_member_) inflateReset(&state_);  // Files can be concatenated.
    }
    return {block_.data(), block_.size() - state_.avail_out};
  }

  bool refill() {
    const std::string_view bytes = packed_->next();
    if (bytes.empty() && in_member_) refuse_archive(name_, nullptr);
    state_.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    state_.avail_in = static_cast<uInt>(bytes.size());
    return !bytes.empty();
  }

  std::unique_ptr<Stream> packed_;
  std::string name_;
  z_stream state_{};
  std::vector<char> block_ = std::vector<char>(std::size_t{256} * 1024);
  bool in_member_ = false;
};

class ArchiveStream : public Stream {
 public:
  ArchiveStream(std::unique_ptr<Stream> packed, std::string name)
      : packed_(std::move(packed)), name_(std::move(name)) {
    archive_read_support_filter_zstd(archive_.get());
    archive_read_support_filter_xz(archive_.get());
    archive_read_support_filter_bzip2(archive_.get());
    archive_read_support_format_raw(archive_.get());
    archive_read_support_format_empty(archive_.get());
    if (archive_read_open(archive_.get(), this, nullptr, supply, nullptr) != ARCHIVE_OK) fail();
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(archive_.get(), &entry);
    empty_ = status == ARCHIVE_EOF;
    if (status < ARCHIVE_OK) fail();
  }

 private:
  static la_ssize_t supply(archive* reader, void* self, const void** block) {
    try {
      const std::string_view bytes = static_cast<ArchiveStream*>(self)->packed_->next();
      static_cast<ArchiveStream*>(self)->supplied_ += std::ssize(bytes);
      *block = bytes.data();
      return static_cast<la_ssize_t>(bytes.size());
    } catch (const ReadError& error) {  // It must not unwind through C.
      archive_set_error(reader, -1, "%s", error.what());
      return -1;
    }
  }

  std::string_view read_block() override {
    if (empty_) return {};
    const la_ssize_t size = archive_read_data(archive_.get(), block_.data(), block_.size());
    if (size < 0) fail();
    // libarchive passes over whatever follows bzip2's data.
    if (size == 0 &&
        (archive_filter_bytes(archive_.get(), -1) < supplied_ || !packed_->next().empty()))
      refuse_archive(name_, "data of another kind follows it");
    return {block_.data(), static_cast<std::size_t>(size)};
  }

  [[noreturn]] void fail() const {
    const char* cause = archive_error_string(archive_.get());
    refuse_archive(name_, cause);
  }

  std::unique_ptr<Stream> packed_;
  std::string name_;
  std::unique_ptr<archive, decltype(&archive_read_free)> archive_{archive_read_new(),
                                                                  archive_read_free};
  std::vector<char> block_ = std::vector<char>(std::size_t{256} * 1024);
  la_int64_t supplied_ = 0;
  bool empty_ = false;
};

}  // namespace

// libarchive could pass plain text through itself, but it would stall a live pipe.
std::unique_ptr<Stream> decompressed(std::unique_ptr<Stream> stream, const std::string& name) {
  constexpr std::array magic_numbers{"\x28\xb5\x2f\xfd"sv, "\xfd\x37zXZ"sv, "BZh"sv};
  const std::string_view head = stream->peek(5);
  const auto leads = [&](std::string_view magic) { return head.starts_with(magic); };
  if (leads("\x1f\x8b")) return std::make_unique<GzipStream>(std::move(stream), name);
  if (std::ranges::none_of(magic_numbers, leads)) return stream;
  return std::make_unique<ArchiveStream>(std::move(stream), name);
}

}  // namespace unknot::io
