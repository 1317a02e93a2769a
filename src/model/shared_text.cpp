#include "model/shared_text.hpp"

#include "model/text.hpp"

namespace unknot {

const std::string SharedText::nothing;

SharedText::SharedText(std::string_view text) {
  if (!text.empty())
    body_ = std::make_shared<const Body>(Body{quick_hash(text), std::string(text)});
}

}  // namespace unknot
