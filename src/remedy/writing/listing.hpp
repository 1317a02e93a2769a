#pragma once

// An edited transaction as people read it.

#include "remedy/catalogue.hpp"
#include "remedy/editor.hpp"
#include "remedy/writing/names.hpp"

namespace unknot::remedy {

struct ListedLine {
  enum class Mark : char { kept = ' ', added = '+', removed = '-' };

  Mark mark = Mark::kept;
  StepKind kind = StepKind::sql;
  NamedText text{};
  bool is_sql = true;  ///< Otherwise it is in words, or it is not all there.
  std::string list{};  ///< The parameter that a `collect` fills.
  std::string remark{};
  bool gives_a_key = false;    ///< It is for its sake that a new lock names several rows.
  bool is_a_reminder = false;  ///< That the transaction may have more, which a diff need not say.
};

struct Listing {
  std::vector<ListedLine> lines{};  ///< The BEGIN is one too.
  std::vector<AdvisedEdit> edits{};
  std::size_t names = 0;  ///< How many values it tells apart.
};

Listing listing_of(const Subject& subject, std::size_t example, const Fix& fix);

}  // namespace unknot::remedy
