#include "model/remark.hpp"

#include "model/text.hpp"

namespace unknot {

std::string Remark::text() const {
  constexpr std::size_t max_sql = 200;
  std::vector<std::string> quoted;
  for (const UserData& quote : quotes_) {
    quoted.push_back(quote.kind_ == UserData::Kind::sql
                         ? shortened(squeezed(quote.content_), max_sql)
                         : quote.content_);
  }
  return concat({words_, words_.empty() || quoted.empty() ? "" : ": ", join(quoted, ", at: ")});
}

void Remark::rewrite_quotes(
    const std::function<std::string(UserData::Kind, const std::string&)>& rewrite) {
  for (UserData& quote : quotes_) quote.content_ = rewrite(quote.kind_, quote.content_);
}

std::vector<std::string> texts_of(const Remarks& remarks) {
  std::vector<std::string> texts;
  std::ranges::transform(remarks, std::back_inserter(texts), &Remark::text);
  return texts;
}

}  // namespace unknot
