#pragma once

// A program writes the same few lines over and over, with other numbers and ids. The rules cannot
// tell one digit from another, so what they find in one such line lies at the same offsets in all.

#include <deque>

#include "io/needles.hpp"
#include "model/bytes.hpp"
#include "parsers/applog/findings.hpp"

namespace unknot::parsers {

/// Lines that the rules have read, each with a hole for every digit and id, and for its rule's
/// `tail`. Holding a line against them is much faster than trying the rules.
class Stencils {
 public:
  /// No tail may have one of `alarms`, since another reader would then want the line.
  Stencils(const Rules& rules, std::vector<std::string> alarms)
      : rules_(rules), alarms_(std::move(alarms)) {}

  /// Those of the line that this one is like, or null. Valid until the next call.
  const Findings* find(std::string_view line);

  /// For a record of one line, which fitted none, and in which the rules found no error.
  void learn(std::string_view line, const Findings& findings);

 private:
  struct Stencil;

  /// Which bytes may stand in sixteen places: those of either range.
  struct Chunk {
    Bytes low{};
    Bytes span{};
    Bytes low_letter{};
    Bytes letter_span{};
    std::size_t offset = 0;
    Stencil* otherwise = nullptr;  ///< The next to try, for a line that first differs here.

    [[nodiscard]] bool admits(std::string_view line) const;
    [[nodiscard]] bool is_like(const Chunk& other) const;
  };

  struct Stencil {
    std::vector<Chunk> chunks{};
    std::size_t inherited = 0;     ///< So many have been passed by any line that is sent here.
    std::size_t head = 0;          ///< The size of what they cover.
    Stencil* otherwise = nullptr;  ///< For a line that differs only in its length.
    Findings findings{};
  };

  /// Where a search ends: at a stencil that fits, or else at an empty link.
  struct Place {
    Stencil** link;
    const Stencil* parent = nullptr;
    std::size_t passed = 0;  ///< Of the parent's chunks.
    std::size_t depth = 0;
  };

  Place search(std::string_view line);
  void prepare();
  [[nodiscard]] bool tells_digits_apart(std::string_view line) const;
  static std::vector<Chunk> chunks_for(std::string_view head, Part trace);

  const Rules& rules_;
  std::vector<std::string> alarms_;
  std::optional<io::Needles> alarm_search_;  ///< Made at the first lesson.
  bool allows_tails_ = true;
  bool has_a_users_rule_ = false;
  std::deque<Stencil> stencils_;
  Stencil* first_ = nullptr;
  std::size_t chunks_ = 0;
  std::size_t lessons_ = 0;
};

}  // namespace unknot::parsers
