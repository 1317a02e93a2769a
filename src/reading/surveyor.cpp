#include "reading/surveyor.hpp"

#include <utility>

#include "io/lines.hpp"
#include "io/needles.hpp"
#include "model/text.hpp"
#include "parsers/applog/event_reader.hpp"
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
    add(&Block::has_oddity, {std::string(parsers::snapshot_conflict)});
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

std::string heading_in(std::string_view text) {
  constexpr std::size_t reach = 4;
  std::string heading;
  for (std::size_t i = 0; i < reach && !text.empty(); ++i) {
    const std::string_view line = trim(io::take_line(text));
    if (parsers::QueryLogs::is_heading(line)) heading = line;
  }
  return heading;
}

/// An export that is one JSON value can only be read whole.
bool starts_a_document(std::string_view text) {
  const std::string_view line = trim(io::take_line(text));
  return parsers::JsonDocument::starts_with(line) && !line.ends_with('}');
}

}  // namespace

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

Surveyor::Surveyor(std::string_view name, const Rules& rules, std::string_view start,
                   std::size_t block_bytes)
    : name_(name),
      rules_(rules),
      block_bytes_(starts_a_document(start) ? UINT64_MAX : block_bytes),
      heading_(heading_in(start)),
      is_slow_log_(contains(start, "# Query_time: ")) {}

std::size_t Surveyor::add(std::string_view lines, std::vector<Block>& blocks) const {
  const auto room_in = [this](const Block& block) {
    const std::uint64_t whole = block_bytes_ - (block.offset % block_bytes_);
    return whole - std::min(block.size, whole);
  };
  const std::size_t first = blocks.back().first_line + blocks.back().lines;
  while (!lines.empty()) {
    if (const Block last = blocks.back(); room_in(last) == 0)
      blocks.push_back(
          {.offset = last.offset + last.size, .first_line = last.first_line + last.lines});
    const std::size_t end =
        std::min(lines.find('\n', room_in(blocks.back()) - 1), lines.size() - 1) + 1;
    examine(lines.substr(0, end), blocks.back());
    lines.remove_prefix(end);
  }
  return blocks.back().first_line + blocks.back().lines - first;
}

void Surveyor::examine(std::string_view lines, Block& block) const {
  static const Marks all(true);
  if (!block.has_report) all.search(lines, block);
  if (!block.has_report) examine_further(lines, block);
  block.has_oddity |= lines.find('\0') != std::string_view::npos;
  block.size += lines.size();
  block.lines += count_lines(lines);
}

void Surveyor::look_closer(std::string_view lines, Block& block) const {
  static const Marks but_for_reports(false);
  but_for_reports.search(lines, block);
  examine_further(lines, block);
}

void Surveyor::examine_further(std::string_view lines, Block& block) const {
  block.has_wait |= is_slow_log_ && has_long_lock_time(lines);
  for (const parsers::Rule& rule : rules_) {
    if (rule.finds_error() && !rule.built_in && rule.pattern.found_in(lines))
      (rule.kind == parsers::RuleKind::deadlock ? block.has_error : block.has_wait) = true;
  }
  if (!block.time) find_first_record(lines, block);
}

void Surveyor::find_first_record(std::string_view lines, Block& block) const {
  constexpr std::size_t max_lines = 100;
  constexpr std::size_t max_line_bytes = 64 * std::size_t{1024};
  if (!block.has_report && block.lines >= max_lines) return;
  InputReader reader(name_, rules_);
  reader.skim_reports();
  reader.feed(heading_, 1);
  std::string_view rest = lines;
  for (std::size_t passed = 0, fed = 0; !rest.empty() && fed < max_lines; ++passed) {
    const std::size_t start = lines.size() - rest.size();
    const std::string_view line = io::take_line(rest);
    if (line.starts_with("\tat ")) continue;  // A stack trace may be far longer.
    reader.feed(trim(line.substr(0, max_line_bytes)), block.first_line + fed++);
    block.time = reader.first_time();
    if (!block.time) continue;
    if (reader.in_record() && !block.has_report) {
      block.lead_bytes = block.size + start;
      block.lead_lines = block.lines + passed;
    }
    return;
  }
  if (!reader.in_report()) reader.pause();
  block.time = reader.first_time();
}

void align_with_records(std::vector<Block>& blocks) {
  for (std::size_t i = 1; i < blocks.size(); ++i) {
    Block& before = blocks[i - 1];
    Block& block = blocks[i];
    const std::size_t bytes = std::exchange(block.lead_bytes, 0);
    const std::size_t lines = std::exchange(block.lead_lines, 0);
    if (lines == 0) continue;
    before.size += bytes;
    before.lines += lines;
    before.has_error |= block.has_error;
    before.has_wait |= block.has_wait;
    block.offset += bytes;
    block.size -= bytes;
    block.first_line += lines;
    block.lines -= lines;
  }
}

}  // namespace unknot::reading
