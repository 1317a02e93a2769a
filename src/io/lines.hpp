#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace unknot::io {

/// A whole JSON export can be one line.
constexpr std::size_t max_line_bytes = std::size_t{64} * 1024 * 1024;

using LineHandler = std::function<void(std::string_view text, std::size_t number)>;

/// Is given whole lines, of which the last may lack its end. Returns how many they are.
using LinesHandler = std::function<std::size_t(std::string_view lines, std::size_t first_number)>;

/// Moves past the first of `lines`, and gives it without its BOM or line end.
inline std::string_view take_line(std::string_view& lines) {
  constexpr std::string_view bom = "\uFEFF";  // On any line, since files get concatenated.
  const std::size_t end = std::min(lines.find('\n'), lines.size());
  std::string_view line(lines.data(), end);
  lines.remove_prefix(std::min(end + 1, lines.size()));
  if (line.starts_with(bom[0]) && line.starts_with(bom)) line.remove_prefix(bom.size());
  while (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

/// It must not outlive `handle`.
LinesHandler line_by_line(const LineHandler& handle);

/// Makes runs of whole lines from pieces that may end anywhere.
class LineJoiner {
 public:
  explicit LineJoiner(std::string name, std::size_t first_number = 1)
      : name_(std::move(name)), number_(first_number) {}

  /// Throws ReadError for a line that is too long.
  void feed(std::string_view piece, const LinesHandler& handle);

  /// Gives out a last line that has no end.
  void finish(const LinesHandler& handle);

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
