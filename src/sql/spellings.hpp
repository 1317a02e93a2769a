#pragma once

#include <array>
#include <memory>

#include "sql/token.hpp"

namespace unknot::sql {

struct Template;

/// Most statements are the same as a recent one but for some numbers and strings. Comparing them
/// with it is quicker than reading them.
class Spellings {
 public:
  /// Gives its literals too. Null if `text` is like none.
  const std::shared_ptr<const Template>* find(std::string_view text, std::vector<Token>& literals);

  void learn(std::string_view text, Tokens literals, std::shared_ptr<const Template> shared);

 private:
  struct Spelling {
    std::vector<std::pair<std::string, TokenKind>> starts{};  ///< What stands before each literal.
    std::string end{};
    std::shared_ptr<const Template> shared{};

    bool fits(std::string_view text, std::vector<Token>& literals) const;
  };

  std::vector<Spelling>& bucket_of(std::string_view text);

  std::array<std::vector<Spelling>, 32> buckets_;
};

}  // namespace unknot::sql
