#include "model/verification.hpp"

#include "model/text.hpp"

namespace unknot {

std::string Miscount::key() const {
  std::vector<std::string> parts;
  for (const auto& [name, value] : row)
    parts.push_back(concat({name, " = ", shortened(value, 40)}));
  return join(parts, ", ");
}

}  // namespace unknot
