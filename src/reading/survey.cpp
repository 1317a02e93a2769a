#include "reading/survey.hpp"

#include <fmt/core.h>

#include "io/errors.hpp"
#include "io/stream.hpp"
#include "model/text.hpp"
#include "parsers/envelope/json_records.hpp"
#include "parsers/querylog/query_logs.hpp"

namespace unknot::reading {
namespace {

/// Strings that show a block to have something, each with the flag that it sets.
class Marks {
 public:
  explicit Marks(bool with_reports) : needles_(list(with_reports)) {}

  /// Stops at a report, since InnoDB's phrases are too many to visit each.
  void search(std::string_view lines, Block& block) const {
    needles_.search(lines, [&](std::size_t found, std::size_t /*offset*/) {
      block.*flags_[found] = true;
      return flags_[found] != &Block::has_report;
    });
  }

 private:
  std::vector<std::string> list(bool with_reports) {
    std::vector<std::string> all;
    const auto add = [&](bool Block::* flag, std::vector<std::string> more) {
      append(all, std::move(more));
      flags_.resize(all.size(), flag);
    };
    add(&Block::has_wait, parsers::error_hints(parsers::RuleKind::timeout));
    add(&Block::has_wait, {"rrno: 1205"});
    add(&Block::has_error, parsers::error_hints());
    add(&Block::has_error, {"rrno: 1213"});
    if (with_reports)
      add(&Block::has_report,
          {"TRANSACTION:", "TRANSACTION (", "lock struct(s)", "DETECTED DEADLOCK",
           "deadlock detected", "RECORD LOCKS", "Record lock,", "MONITOR OUTPUT"});
    return all;
  }

  std::vector<bool Block::*> flags_;  ///< Comes first, since making the needles fills it.
  io::Needles needles_;
};

/// Whether a slow log has an entry that waited for a second or more.
bool has_long_lock_time(std::string_view text) {
  constexpr std::string_view label = "k_time: ";  // Its first letter is rare.
  for (std::size_t at = text.find(label); at != std::string_view::npos;
       at = text.find(label, at + label.size())) {
    if (!text.substr(at + label.size()).starts_with('0')) return true;
  }
  return false;
}

std::size_t count_lines(std::string_view text) {
  // In runs short enough for a byte to count them, so that the compiler can use vectors.
  constexpr std::size_t run = 128;
  std::size_t lines = 0;
  for (; text.size() >= run; text.remove_prefix(run)) {
    const char* bytes = text.data();
    std::uint8_t count = 0;
    for (std::size_t i = 0; i < run; ++i) count += bytes[i] == '\n' ? 1 : 0;
    lines += count;
  }
  return lines + static_cast<std::size_t>(std::ranges::count(text, '\n'));
}

/// Cuts a stream into blocks, and marks them.
class Surveyor {
 public:
  Surveyor(std::string_view name, const Rules& rules, std::uint64_t offset, std::size_t block_bytes)
      : name_(name), rules_(rules), block_bytes_(block_bytes), blocks_{{.offset = offset}} {}

  /// Returns how many they are.
  std::size_t feed(std::string_view lines) {
    const std::size_t before = blocks_.back().first_line + blocks_.back().lines;
    while (!lines.empty()) {
      if (blocks_.back().size >= block_bytes_) open_block();
      const std::size_t room = block_bytes_ - blocks_.back().size;
      const std::size_t end = std::min(lines.find('\n', room - 1), lines.size() - 1) + 1;
      examine(lines.substr(0, end), blocks_.back());
      lines.remove_prefix(end);
    }
    return blocks_.back().first_line + blocks_.back().lines - before;
  }

  std::vector<Block> finish() { return std::move(blocks_); }

  std::string heading;

 private:
  static constexpr std::size_t heading_reach = 4;

  void open_block() {
    const Block& last = blocks_.back();
    blocks_.push_back(
        {.offset = last.offset + last.size, .first_line = last.first_line + last.lines});
    lines_probed_ = 0;
  }

  void examine(std::string_view lines, Block& block) {
    if (blocks_.size() == 1 && block.size == 0 && starts_a_document(lines)) block_bytes_ = SIZE_MAX;
    if (blocks_.size() == 1 && block.lines < heading_reach) look_for_heading(lines);
    mark(lines, block);
    if (!block.time) block.time = first_time_in(lines);
    block.size += lines.size();
    block.lines += count_lines(lines);
  }

  void mark(std::string_view lines, Block& block) {
    static const Marks all(true);
    static const Marks but_for_reports(false);
    if (!block.has_report) all.search(lines, block);
    if (block.has_report) but_for_reports.search(lines, block);
    if (blocks_.size() == 1) is_slow_log_ |= contains(lines, "# Query_time: ");
    block.has_wait |= is_slow_log_ && has_long_lock_time(lines);
    for (const parsers::Rule& rule : rules_) {
      if (rule.finds_error() && !rule.built_in && rule.pattern.found_in(lines))
        (rule.kind == parsers::RuleKind::deadlock ? block.has_error : block.has_wait) = true;
    }
  }

  void look_for_heading(std::string_view text) {
    for (std::size_t i = 0; i < heading_reach && !text.empty(); ++i) {
      const std::string_view line = text.substr(0, text.find('\n'));
      if (parsers::QueryLogs::is_heading(trim(line))) heading = trim(line);
      text.remove_prefix(std::min(line.size() + 1, text.size()));
    }
  }

  /// An export that is one JSON value can only be read whole.
  static bool starts_a_document(std::string_view text) {
    const std::string_view line = trim(text.substr(0, text.find('\n')));
    return parsers::JsonDocument::starts_with(line) && !line.ends_with('}');
  }

  std::optional<Micros> first_time_in(std::string_view text) {
    constexpr std::size_t max_lines = 100;
    constexpr std::size_t max_line_bytes = 64 * std::size_t{1024};
    if (lines_probed_ >= max_lines) return std::nullopt;
    InputReader reader(name_, rules_);
    reader.skim_reports();
    reader.feed(heading, 1);
    for (; !text.empty() && !reader.first_time() && lines_probed_ < max_lines; ++lines_probed_) {
      const std::string_view line = text.substr(0, text.find('\n'));
      reader.feed(trim(line.substr(0, max_line_bytes)), blocks_.back().first_line + lines_probed_);
      text.remove_prefix(std::min(line.size() + 1, text.size()));
    }
    if (!reader.first_time() && !reader.in_report()) reader.pause();
    return reader.first_time();
  }

  std::string_view name_;
  const Rules& rules_;
  std::size_t block_bytes_;
  std::vector<Block> blocks_;
  std::size_t lines_probed_ = 0;
  bool is_slow_log_ = false;
};

}  // namespace

Survey::Survey(std::string path, const std::string& encoding, const Rules& rules, io::Spool& spool,
               const Progress& progress, std::size_t block_bytes)
    : path_(std::move(path)), name_(intern(io::display_name(path_))) {
  const auto stream = io::open_text(path_, encoding);
  if (!stream->is_plain_file()) spool_ = &spool;
  Surveyor surveyor(name_, rules, spool_ != nullptr ? spool.size() : 0, block_bytes);
  io::LineJoiner joiner{std::string(name_)};
  const io::LinesHandler feed = [&](std::string_view lines, std::size_t /*first_number*/) {
    return surveyor.feed(lines);
  };
  for (auto bytes = stream->next(); !bytes.empty(); bytes = stream->next()) {
    joiner.feed(bytes, feed);
    if (spool_ != nullptr) spool.append(bytes, name_);
    progress(bytes.size());
  }
  joiner.finish(feed);
  blocks_ = surveyor.finish();
  heading_ = std::move(surveyor.heading);
}

void Survey::feed(const Block& block, InputReader& reader) const {
  read_runs(block, std::bind_front(&InputReader::feed_lines, &reader));
}

void Survey::read_lines(const Block& block, const io::LineHandler& handle) const {
  read_runs(block, io::line_by_line(handle));
}

void Survey::read_runs(const Block& block, const io::LinesHandler& handle) const {
  const io::LinesHandler own = [&](std::string_view lines, std::size_t first) {
    std::size_t given_away = 0;
    for (; first + given_away <= lines_given_away_ && !lines.empty(); ++given_away)
      io::take_line(lines);
    return given_away + handle(lines, first + given_away);
  };
  io::LineJoiner joiner(std::string(name_), block.first_line);
  read_bytes(block, [&](std::string_view bytes) { joiner.feed(bytes, own); });
  joiner.finish(own);
  if (&block == &blocks_.back()) handle(lines_taken_over_, block.first_line + block.lines);
}

void Survey::take_over_start_of(Survey& next, const Rules& rules) {
  if (!next.heading_.empty() || next.blocks_[0].has_report) return;
  InputReader reader(next.name_, rules);
  std::string start;
  std::optional<bool> by_an_application;
  next.read_lines(next.blocks_[0], [&](std::string_view text, std::size_t number) {
    if (by_an_application) return;
    reader.feed(text, number);
    if (reader.first_time()) by_an_application = reader.in_record();
    if (!by_an_application) start.append(text).push_back('\n');
  });
  if (by_an_application != true) return;
  next.lines_given_away_ = count_lines(start);
  lines_taken_over_ = std::move(start);
  blocks_.back().has_error |= !lines_taken_over_.empty() && next.blocks_[0].has_error;
}

void Survey::prime(InputReader& reader, const Block& block) const {
  if (!heading_.empty() && block.first_line > 1) reader.feed(heading_, 1);
}

void Survey::search(const Block& block, const io::Needles& needles,
                    const std::function<void(std::size_t)>& found) const {
  read_bytes(block, [&](std::string_view bytes) {
    needles.search(bytes, [&](std::size_t needle, std::size_t /*offset*/) {
      found(needle);
      return true;
    });
  });
}

/// A usual block comes in one piece.
void Survey::read_bytes(const Block& block,
                        const std::function<void(std::string_view)>& handle) const {
  constexpr std::size_t max_piece = 4 * usual_block_bytes;
  thread_local std::vector<char> room(max_piece);
  for (std::uint64_t done = 0; done < block.size; done += max_piece) {
    const std::span piece =
        std::span(room).first(std::min<std::uint64_t>(block.size - done, max_piece));
    if (spool_ != nullptr) {
      spool_->read(block.offset + done, piece);
    } else {
      io::read_again(path_, block.offset + done, piece);
    }
    handle({piece.data(), piece.size()});
  }
}

}  // namespace unknot::reading
