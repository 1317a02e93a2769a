#include "model/shared_text.hpp"

#include <array>

#include "model/text.hpp"

namespace unknot {

const std::string SharedText::nothing;

SharedText::SharedText(std::string_view text) {
  if (text.empty()) return;
  thread_local std::array<std::shared_ptr<const Body>, 256> recent;
  const std::size_t hash = quick_hash(text);
  std::shared_ptr<const Body>& known = recent[hash % recent.size()];
  if (!known || known->hash != hash || known->text != text)
    known = std::make_shared<const Body>(Body{hash, std::string(text)});
  body_ = known;
}

}  // namespace unknot
