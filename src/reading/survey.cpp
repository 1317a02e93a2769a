#include "reading/survey.hpp"

#include <filesystem>
#include <future>

#include "io/errors.hpp"
#include "model/text.hpp"

namespace unknot::reading {

Survey::Survey(std::string path, const std::string& encoding, const Rules& rules, io::Spool& spool,
               const Progress& progress, std::size_t block_bytes)
    : path_(std::move(path)),
      name_(lasting_name(io::display_name(path_))),
      spool_offset_(spool.size()) {
  const auto stream = io::open_text(path_, encoding);
  if (!stream->is_plain_file()) spool_ = &spool;
  surveyor_ = std::make_unique<Surveyor>(
      name_, rules, stream->peek(usual_block_bytes).substr(0, usual_block_bytes), block_bytes);
  survey(*stream, spool, progress);
  align_with_records(blocks_);
  look_closer(0);
}

/// Another thread takes the second half of a large file.
void Survey::survey(io::Stream& stream, io::Spool& spool, const Progress& progress) {
  std::error_code error;
  const std::uint64_t size = spool_ == nullptr ? std::filesystem::file_size(path_, error) : 0;
  std::uint64_t left = middle_of(error ? 0 : size).value_or(UINT64_MAX);
  std::future<std::vector<Block>> second_half;
  if (left != UINT64_MAX)
    second_half =
        std::async(std::launch::async, [this, left, size] { return survey_part(left, size); });

  io::LineJoiner joiner{std::string(name_)};
  const io::LinesHandler add = [this](std::string_view lines, std::size_t /*first_number*/) {
    return surveyor_->add(lines, blocks_);
  };
  for (std::string_view rest; !rest.empty() || !(rest = stream.next()).empty();) {
    const std::string_view bytes = rest.substr(0, left);
    joiner.feed(bytes, add);
    if (spool_ != nullptr) spool.append(bytes, name_);
    progress(bytes.size());
    rest.remove_prefix(bytes.size());
    if ((left -= bytes.size()) > 0) continue;
    const std::vector<Block> later = second_half.get();
    for (Block block : later) {
      block.first_line = blocks_.back().first_line + blocks_.back().lines;
      blocks_.push_back(block);
      progress(block.size);
    }
    if (!later.empty()) return;
    left = UINT64_MAX;
  }
  joiner.finish(add);
}

/// The start of a block, if the file is worth dividing.
std::optional<std::uint64_t> Survey::middle_of(std::uint64_t size) const {
  constexpr std::uint64_t fewest_blocks = 16;
  const std::uint64_t blocks = size / surveyor_->block_bytes();
  if (blocks < fewest_blocks) return std::nullopt;
  const std::uint64_t start = (blocks / 2 * surveyor_->block_bytes()) - 1;
  std::string bytes(surveyor_->block_bytes(), '\0');
  io::read_again(path_, start, bytes);
  const std::size_t line_end = bytes.find('\n');
  return line_end == std::string::npos ? std::nullopt : std::optional(start + line_end + 1);
}

/// Empty if it fails, since only a survey from the start can say on which line.
std::vector<Block> Survey::survey_part(std::uint64_t from, std::uint64_t to) const try {
  std::vector<Block> blocks{{.offset = from}};
  io::LineJoiner joiner{std::string(name_)};
  const io::LinesHandler add = [&](std::string_view lines, std::size_t /*first_number*/) {
    return surveyor_->add(lines, blocks);
  };
  std::vector<char> room(usual_block_bytes);
  while (from < to) {
    const std::span piece =
        std::span(room).first(std::min(to - from, room.size() - (from % room.size())));
    io::read_again(path_, from, piece);
    joiner.feed({piece.data(), piece.size()}, add);
    from += piece.size();
  }
  joiner.finish(add);
  return blocks;
} catch (const std::runtime_error&) {
  return {};
}

void Survey::look_closer(std::size_t block) {
  if (!blocks_[block].has_report) return;
  blocks_[block].time.reset();
  read_runs(blocks_[block], [&](std::string_view lines, std::size_t /*first_number*/) {
    surveyor_->look_closer(lines, blocks_[block]);
    return count_lines(lines);
  });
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

std::optional<Micros> Survey::start(const Rules& rules) const {
  if (blocks_[0].time || !blocks_[0].has_report) return blocks_[0].time;
  InputReader reader(name_, rules);
  feed(blocks_[0], reader);
  reader.pause();
  for (const Report& report : reader.take().reports) {
    if (report.time) return report.time->instant();
  }
  return std::nullopt;
}

void Survey::take_over_start_of(Survey& next, const Rules& rules) {
  if (!next.surveyor_->heading().empty()) return;
  std::string rest = next.rest_of_report(*this, rules);
  if (rest.empty() && !next.blocks_[0].has_report) rest = next.rest_of_record(rules);
  next.lines_given_away_ = count_lines(rest);
  lines_taken_over_ = std::move(rest);
  blocks_.back().has_error |= !lines_taken_over_.empty() && next.blocks_[0].has_error;
}

/// The lines before an application's first record.
std::string Survey::rest_of_record(const Rules& rules) const {
  InputReader reader(name_, rules);
  std::string rest;
  std::optional<bool> by_an_application;
  read_lines(blocks_[0], [&](std::string_view text, std::size_t number) {
    if (by_an_application) return;
    reader.feed(text, number);
    if (reader.first_time()) by_an_application = reader.in_record();
    if (!by_an_application) rest.append(text).push_back('\n');
  });
  return by_an_application == true ? rest : "";
}

/// The lines that end the report in which `previous` breaks off.
std::string Survey::rest_of_report(const Survey& previous, const Rules& rules) const {
  const std::span last =
      std::span(previous.blocks_).last(std::min<std::size_t>(previous.blocks_.size(), 2));
  if (std::ranges::none_of(last, &Block::has_report)) return {};
  InputReader reader(previous.name_, rules);
  for (const Block& block : last) previous.feed(block, reader);
  reader.take();
  std::string rest;
  bool goes_on = reader.in_report();
  read_lines(blocks_[0], [&](std::string_view text, std::size_t number) {
    if (!goes_on) return;
    reader.feed(text, number);
    const bool has_ended = !reader.take().reports.empty();
    goes_on = reader.in_report() && !has_ended;
    const bool begins_another = has_ended && reader.in_report();
    if (!begins_another) rest.append(text).push_back('\n');
  });
  return rest;
}

void Survey::prime(InputReader& reader, const Block& block) const {
  if (!surveyor_->heading().empty() && block.first_line > 1) reader.feed(surveyor_->heading(), 1);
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
  const auto room =
      std::make_unique_for_overwrite<char[]>(std::min<std::uint64_t>(block.size, max_piece));
  for (std::uint64_t done = 0; done < block.size; done += max_piece) {
    const std::span piece(room.get(), std::min<std::uint64_t>(block.size - done, max_piece));
    if (spool_ != nullptr) {
      spool_->read(spool_offset_ + block.offset + done, piece);
    } else {
      io::read_again(path_, block.offset + done, piece);
    }
    handle({piece.data(), piece.size()});
  }
}

}  // namespace unknot::reading
