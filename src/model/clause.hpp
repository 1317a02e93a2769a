#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace unknot {

/// One part of a plan's rule, in a form that a transaction can be held to.
struct Clause {
  enum class Type : std::uint8_t {
    order,      ///< `table` is never locked after `other`.
    owner,      ///< A row of `table` is locked, by a read, before any of `other`.
    ascending,  ///< The rows of `table` are locked in ascending order.
    exclusive,  ///< No shared lock on a row of `table` is raised.
  };
  static constexpr std::array<std::string_view, 4> type_names{"order", "owner", "ascending",
                                                              "exclusive"};

  Type type = Type::order;
  std::string table{};
  std::string other{};
  std::size_t step = 0;  ///< After which it holds, from 1; 0 if it held before the plan.

  [[nodiscard]] std::string_view type_name() const {
    return type_names.at(static_cast<std::size_t>(type));
  }
};

}  // namespace unknot
