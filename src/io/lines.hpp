#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace unknot::io {

/// A whole JSON export can be one line.
constexpr std::size_t max_line_bytes = std::size_t{64} * 1024 * 1024;

using LineHandler = std::function<void(std::string_view text, std::size_t number)>;

/// Puts lines together from blocks, and gives them out without their BOM or line end.
class LineSplitter {
 public:
  explicit LineSplitter(std::string name, std::size_t first_number = 1)
      : name_(std::move(name)), number_(first_number) {}

  /// Throws ReadError for a line that is too long.
  void feed(std::string_view block, const LineHandler& handle);

  /// Gives out a last line that has no end.
  void finish(const LineHandler& handle);

  [[nodiscard]] bool between_lines() const { return unfinished_.empty(); }

 private:
  std::string name_;
  std::size_t number_;
  std::string unfinished_;
};

[[noreturn]] void refuse_long_line(std::string_view name, std::size_t number);

/// Calls `handle` with each line of `path`, unpacked and in UTF-8.
void for_each_line(const std::string& path, const std::string& encoding, const LineHandler& handle);

struct SizeLimit {
  std::size_t mebibytes = 4;
  std::string_view what = "a file of this kind";
  std::string_view advice = "is it the right one?";
};

/// The same lines as one string, for small files; but for those that `passes_over`.
std::string read_text(const std::string& path, const std::string& encoding = {},
                      const SizeLimit& limit = {},
                      const std::function<bool(std::string_view line)>& passes_over = {});

}  // namespace unknot::io
