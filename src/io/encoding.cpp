#include <fmt/core.h>
#include <iconv.h>

#include <cerrno>
#include <cstdint>

#include "io/errors.hpp"
#include "io/stream.hpp"

namespace unknot::io {
namespace {

class Utf8Stream : public Stream {
 public:
  Utf8Stream(std::unique_ptr<Stream> encoded, const std::string& encoding)
      : encoded_(std::move(encoded)),
        converter_(iconv_open("UTF-8", encoding.c_str())),
        unit_(encoding.starts_with("UTF-16") || encoding.starts_with("utf-16") ? 2 : 1) {
    if (reinterpret_cast<std::intptr_t>(converter_) == -1) {
      throw ReadError(fmt::format("unknown encoding '{}'; `iconv -l` lists them", encoding));
    }
  }
  ~Utf8Stream() override { iconv_close(converter_); }

 private:
  std::string_view read_block() override {
    output_.clear();
    while (output_.empty()) {
      const std::string_view block = encoded_->next();
      if (block.empty()) break;
      input_ += block;
      convert();
    }
    return output_;
  }

  /// Leaves in `input_` only a character that the next block will complete.
  void convert() {
    constexpr std::string_view replacement = "\uFFFD";
    output_.resize(input_.size() * 4);
    char* in = input_.data();
    char* out = output_.data();
    std::size_t in_left = input_.size();
    std::size_t out_left = output_.size();
    while (iconv(converter_, &in, &in_left, &out, &out_left) == SIZE_MAX && errno == EILSEQ &&
           in_left >= unit_) {
      out += replacement.copy(out, replacement.size());
      out_left -= replacement.size();
      in += unit_;
      in_left -= unit_;
    }
    output_.resize(output_.size() - out_left);
    input_.erase(0, input_.size() - in_left);
  }

  std::unique_ptr<Stream> encoded_;
  iconv_t converter_;
  std::size_t unit_;
  std::string input_;
  std::string output_;
};

}  // namespace

std::unique_ptr<Stream> as_utf8(std::unique_ptr<Stream> stream, const std::string& encoding) {
  const std::string_view head = stream->peek(3);
  if (head.starts_with("\xff\xfe") || head.starts_with("\xfe\xff")) {
    return std::make_unique<Utf8Stream>(std::move(stream), "UTF-16");
  }
  if (encoding.empty() || head.starts_with("\uFEFF")) return stream;
  return std::make_unique<Utf8Stream>(std::move(stream), encoding);
}

}  // namespace unknot::io
