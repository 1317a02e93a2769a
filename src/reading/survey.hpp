#pragma once

// A first pass over an input, at the speed of a literal search. It says where the reports and the
// errors are and what time it is there, so that only those parts have to be parsed.

#include <functional>
#include <span>

#include "io/lines.hpp"
#include "io/needles.hpp"
#include "io/spool.hpp"
#include "io/stream.hpp"
#include "reading/surveyor.hpp"

namespace unknot::reading {

class Survey {
 public:
  static constexpr std::size_t usual_block_bytes = std::size_t{256} * 1024;

  using Progress = std::function<void(std::uint64_t bytes)>;

  /// What cannot be read twice goes into `spool`. Throws io::ReadError or InputError.
  Survey(std::string path, const std::string& encoding, const Rules& rules, io::Spool& spool,
         const Progress& progress, std::size_t block_bytes = usual_block_bytes);

  [[nodiscard]] std::string_view name() const { return name_; }
  [[nodiscard]] const std::vector<Block>& blocks() const { return blocks_; }

  /// A block that has a report has its time and its errors only after this. Few have any.
  void look_closer(std::size_t block);

  /// Several threads may read at once.
  void feed(const Block& block, InputReader& reader) const;
  void read_lines(const Block& block, const io::LineHandler& handle) const;

  /// Gives a reader that starts at `block` the names of the columns, if the input is a table.
  void prime(InputReader& reader, const Block& block) const;

  /// Gives the position in the list of each needle that the block has.
  void search(const Block& block, const io::Needles& needles,
              const std::function<void(std::size_t)>& found) const;

  void read_bytes(const Block& block, const std::function<void(std::string_view)>& handle) const;

  /// The time of its first record or report.
  [[nodiscard]] std::optional<Micros> start(const Rules& rules) const;

  /// A log may be rotated in the middle of a record or a report. The lines with which `next` goes
  /// on with this file's last one are from now on read as this file's.
  void take_over_start_of(Survey& next, const Rules& rules);
  [[nodiscard]] bool gave_lines_away() const { return lines_given_away_ > 0; }

 private:
  void survey(io::Stream& stream, io::Spool& spool, const Progress& progress);
  [[nodiscard]] std::optional<std::uint64_t> middle_of(std::uint64_t size) const;
  [[nodiscard]] std::vector<Block> survey_part(std::uint64_t from, std::uint64_t to) const;
  [[nodiscard]] std::string rest_of_record(const Rules& rules) const;
  [[nodiscard]] std::string rest_of_report(const Survey& previous, const Rules& rules) const;
  void read_runs(const Block& block, const io::LinesHandler& handle) const;

  std::string path_;
  std::string_view name_;
  const io::Spool* spool_ = nullptr;  ///< Null if the file itself can be read again.
  std::uint64_t spool_offset_ = 0;
  std::unique_ptr<const Surveyor> surveyor_;
  std::vector<Block> blocks_ = std::vector<Block>(1);
  std::size_t lines_given_away_ = 0;
  std::string lines_taken_over_;
};

}  // namespace unknot::reading
