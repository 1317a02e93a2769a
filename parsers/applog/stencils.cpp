#include "parsers/applog/stencils.hpp"

#include "model/text.hpp"

namespace unknot::parsers {
namespace {

constexpr std::size_t chunk_bytes = sizeof(Bytes);

bool is_hex_or_dash(char c) {
  return is_hex(c) || c == '-';
}

std::string with_zeros_for_digits(std::string_view text) {
  std::string result(text);
  std::ranges::replace_if(result, is_digit, '0');
  return result;
}

/// The part of a line that a stencil spells out. A pattern may look at a statement's first word.
std::size_t head_of(std::string_view line, const Findings& findings) {
  if (!findings.match || !findings.rule->tail) return line.size();
  const std::string_view tail = (*findings.match)[*findings.rule->tail];
  if (tail.empty() || tail.end() != line.end()) return line.size();
  const bool is_sql = findings.rule->kind <= RuleKind::sending;
  const std::size_t verb = is_sql ? std::min(tail.find(' '), tail.size() - 1) + 1 : 0;
  return line.size() - tail.size() + verb;
}

/// The letters that may stand for one of `word`'s: 'F', 'f', 'Z' or 'z' is the last of them.
char last_letter_like(std::string_view word) {
  const auto is_capital = [](char c) { return to_lower(c) != c; };
  const bool is_upper_case = std::ranges::any_of(word, is_capital);
  if (std::ranges::all_of(word, is_hex_or_dash)) return is_upper_case ? 'F' : 'f';
  return is_upper_case ? 'Z' : 'z';
}

/// For each byte that is part of an id, the last letter that may stand there; for the others, 0.
/// An id is a long run of hex, or a part of the trace, that has both digits and letters.
std::string id_letters(std::string_view text, Part trace) {
  constexpr std::size_t shortest_id = 16;
  constexpr std::size_t shortest_in_a_trace = 4;
  std::string letters(text.size(), '\0');
  const auto mark_runs = [&](Part part, bool (*is_of_it)(char), std::size_t shortest) {
    for (std::size_t at = part.start; at < part.start + part.in(text).size(); ++at) {
      const std::string_view rest = part.in(text).substr(at - part.start);
      const std::string_view run(rest.begin(), std::ranges::find_if_not(rest, is_of_it));
      const bool is_id = run.size() >= shortest && std::ranges::any_of(run, is_digit) &&
                         std::ranges::any_of(run, is_letter);
      const char last = is_id ? last_letter_like(run) : '\0';
      for (std::size_t i = 0; is_id && i < run.size(); ++i)
        letters[at + i] = run[i] == '-' ? '\0' : last;
      at += run.size();
    }
  };
  mark_runs(Part::of(text, text), is_hex_or_dash, shortest_id);
  mark_runs(trace, [](char c) { return is_digit(c) || is_letter(c); }, shortest_in_a_trace);
  return letters;
}

}  // namespace

inline bool Stencils::Chunk::admits(std::string_view line) const {
  if (offset + chunk_bytes > line.size()) return false;
  const Bytes bytes = load_bytes(line.data() + offset);
  return !any_set((bytes - low > span) & (bytes - low_letter > letter_span));
}

bool Stencils::Chunk::is_like(const Chunk& other) const {
  return offset == other.offset &&
         !any_set((low != other.low) | (span != other.span) | (low_letter != other.low_letter) |
                  (letter_span != other.letter_span));
}

const Findings* Stencils::find(std::string_view line) {
  // Counters gain digits, so in a long log the old stencils go out of use.
  constexpr std::size_t max_chunks = 32'000;
  if (chunks_ > max_chunks) {
    stencils_.clear();
    first_ = nullptr;
    chunks_ = 0;
  }
  const Stencil* stencil = *search(line).link;
  if (stencil == nullptr || (stencil->findings.has_tail &&
                             alarm_search_->found_in(line.substr(stencil->head - chunk_bytes))))
    return nullptr;
  return &stencil->findings;
}

inline Stencils::Place Stencils::search(std::string_view line) {
  Place place{&first_};
  for (Stencil* stencil = first_; stencil != nullptr; stencil = *place.link) {
    std::vector<Chunk>& chunks = stencil->chunks;
    auto chunk = chunks.begin() + static_cast<std::ptrdiff_t>(stencil->inherited);
    while (chunk != chunks.end() && chunk->admits(line)) ++chunk;
    if (chunk == chunks.end() && stencil->findings.has_tail == (line.size() > stencil->head)) break;
    place = {chunk == chunks.end() ? &stencil->otherwise : &chunk->otherwise, stencil,
             static_cast<std::size_t>(chunk - chunks.begin()), place.depth + 1};
  }
  return place;
}

void Stencils::learn(std::string_view line, const Findings& findings) {
  // Where no two lines are alike, learning each would be a loss. The first are the likeliest to
  // come again.
  constexpr std::size_t first_lessons = 100;
  constexpr std::size_t lessons_for_each_learnt = 4;
  constexpr std::size_t max_depth = 48;
  constexpr std::size_t max_head = 2048;
  ++lessons_;
  if (lessons_ > first_lessons && lessons_ % lessons_for_each_learnt != 0) return;
  if (!alarm_search_) prepare();
  // A user's rule may look at what a built-in one takes for its tail.
  const bool has_tail =
      allows_tails_ && findings.rule != nullptr && !(findings.rule->built_in && has_a_users_rule_);
  const std::string_view head = line.substr(0, has_tail ? head_of(line, findings) : line.size());
  const Place place = search(line);
  if (*place.link != nullptr || place.depth > max_depth || head.size() < chunk_bytes ||
      head.size() > max_head || findings.context.trace.start >= head.size() ||
      tells_digits_apart(head))
    return;
  Stencil& stencil =
      stencils_.emplace_back(Stencil{.chunks = chunks_for(head, findings.context.trace),
                                     .head = head.size(),
                                     .findings = findings});
  stencil.findings.has_tail = head.size() < line.size();
  while (stencil.inherited < std::min(place.passed, stencil.chunks.size()) &&
         stencil.chunks[stencil.inherited].is_like(place.parent->chunks[stencil.inherited]))
    ++stencil.inherited;
  chunks_ += stencil.chunks.size();
  *place.link = &stencil;
}

/// An error may be told of anywhere in a line.
void Stencils::prepare() {
  for (const Rule& rule : rules_) {
    has_a_users_rule_ |= !rule.built_in;
    if (!rule.finds_error()) continue;
    allows_tails_ &= !rule.hints.empty();
    append(alarms_, rule.hints);
  }
  alarm_search_.emplace(alarms_);
}

/// Whether, with other digits, it could be a line for a rule such as that for error 1205.
bool Stencils::tells_digits_apart(std::string_view line) const {
  return std::ranges::any_of(rules_, [&](const Rule& rule) {
    if (!rule.names_digits) return false;
    const std::string shape = with_zeros_for_digits(line);
    return rule.hints.empty() || std::ranges::any_of(rule.hints, [&](const std::string& hint) {
             return contains(shape, with_zeros_for_digits(hint));
           });
  });
}

/// The last overlaps the one before it, so that none reaches past the head.
std::vector<Stencils::Chunk> Stencils::chunks_for(std::string_view head, Part trace) {
  const std::string letters = id_letters(head, trace);
  std::vector<Chunk> chunks((head.size() + chunk_bytes - 1) / chunk_bytes);
  std::size_t offset = 0;
  for (Chunk& chunk : chunks) {
    chunk.offset = std::min(offset, head.size() - chunk_bytes);
    offset += chunk_bytes;
    for (std::size_t i = 0; i < chunk_bytes; ++i) {
      const char last_letter = letters[chunk.offset + i];
      const char own = head[chunk.offset + i];
      const bool is_hole = is_digit(own) || last_letter != 0;
      const char first_letter = to_lower(last_letter) == last_letter ? 'a' : 'A';
      chunk.low[i] = static_cast<std::uint8_t>(is_hole ? '0' : own);
      chunk.span[i] = is_hole ? 9 : 0;
      chunk.low_letter[i] =
          last_letter == 0 ? chunk.low[i] : static_cast<std::uint8_t>(first_letter);
      chunk.letter_span[i] =
          last_letter == 0 ? 0 : static_cast<std::uint8_t>(last_letter - first_letter);
    }
  }
  return chunks;
}

}  // namespace unknot::parsers
