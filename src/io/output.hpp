#pragma once

#include <string>
#include <string_view>

namespace unknot::io {

/// Where a report goes: `path`, or standard output if that is empty or "-". Throws WriteError.
class Output {
 public:
  enum class Mode {
    replace,  ///< A regular file changes only at `finish`, and not at all without it.
    append,   ///< For a report that has no end.
  };

  explicit Output(std::string path, Mode mode = Mode::replace);
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output();

  void write(std::string_view text);
  void flush();
  void finish();

  /// Whether the reader has gone away, as `head` does. That is no failure.
  [[nodiscard]] bool abandoned() const;

 private:
  void open();
  [[noreturn]] void fail() const;

  std::string path_;
  Mode mode_;
  std::string draft_;  ///< The file that `finish` renames.
  std::string target_;
  std::string buffer_;
  int descriptor_ = -1;
  bool abandoned_ = false;
};

void write_output(const std::string& path, std::string_view text);

/// With its parents, unless it is there. Throws WriteError.
void make_folder(const std::string& path);

}  // namespace unknot::io
