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
  Utf8Stream(std::unique_ptr<Stream> encoded, const std::string& encoding, std::string name)
      : encoded_(std::move(encoded)),
        name_(std::move(name)),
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
    if (unit_ == 2) refuse_joined_text();
    return output_;
  }

  /// A file of another form that was joined to UTF-16 comes out as one line with next to no ASCII.
  void refuse_joined_text() {
    const auto end_line = [this](std::size_t longest) {
      if (line_bytes_ > longest && ascii_bytes_ < line_bytes_ / 32)
        throw ReadError(name_ +
                        ": it starts in UTF-16 and goes on in another form; pass each of the "
                        "joined files by itself");
      line_bytes_ = ascii_bytes_ = 0;
    };
    for (const char c : output_) {
      ++line_bytes_;
      ascii_bytes_ += static_cast<unsigned char>(c) < 0x80 ? 1 : 0;
      if (c == '\n') end_line(3000);
    }
    if (output_.empty()) end_line(100);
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
  std::string name_;
  iconv_t converter_;
  std::size_t unit_;
  std::string input_;
  std::string output_;
  std::size_t line_bytes_ = 0;
  std::size_t ascii_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Stream> as_utf8(std::unique_ptr<Stream> stream, const std::string& encoding,
                                const std::string& name) {
  const std::string_view head = stream->peek(3);
  if (head.starts_with("\xff\xfe") || head.starts_with("\xfe\xff")) {
    return std::make_unique<Utf8Stream>(std::move(stream), "UTF-16", name);
  }
  if (encoding.empty() || head.starts_with("\uFEFF")) return stream;
  return std::make_unique<Utf8Stream>(std::move(stream), encoding, name);
}

}  // namespace unknot::io
