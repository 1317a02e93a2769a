#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "io/lines.hpp"

namespace unknot::io {

/// Reads a log as it grows, through rotation and truncation; or a pipe, as it is written. It never
/// waits. Throws ReadError.
class Follower {
 public:
  Follower(std::string path, std::string encoding);
  Follower(const Follower&) = delete;
  Follower& operator=(const Follower&) = delete;
  ~Follower();

  /// Moves past what a file holds already, and gives only the lines of about its last `bytes`.
  void catch_up(std::size_t bytes, const LineHandler& handle);

  /// Gives some of the lines that have been completed since. False if nothing was written.
  bool poll(const LineHandler& handle);

  /// Whether, since this was last asked, the log was rotated while nobody polled it for a long
  /// time.
  bool take_loss();

  /// Only a pipe ends.
  [[nodiscard]] bool ended() const;

 private:
  class File;

  std::string path_;
  std::string encoding_;
  std::chrono::steady_clock::time_point last_poll_ = std::chrono::steady_clock::now();
  bool may_have_missed_ = false;
  std::unique_ptr<File> current_;
  std::unique_ptr<File> rotated_;  ///< Its writer goes on with it until told to reopen.
};

}  // namespace unknot::io
