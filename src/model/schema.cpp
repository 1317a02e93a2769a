#include "model/schema.hpp"

#include "model/text.hpp"

namespace unknot {
namespace {

template <typename Named>
const Named* find_named(const std::vector<Named>& items, std::string_view name) {
  const auto found = std::ranges::find_if(
      items, [&](const Named& item) { return equal_ignoring_case(item.name, name); });
  return found == items.end() ? nullptr : &*found;
}

}  // namespace

bool names_a_state(std::string_view column) {
  return has_word(column, {"status", "state", "type", "flag", "is", "deleted", "enabled"});
}

bool Column::has_few_values() const {
  return family == TypeFamily::enumeration || family == TypeFamily::bit || type == "tinyint" ||
         type.starts_with("bool") || (names_a_state(name) && !has_word(name, {"id"}));
}

std::vector<std::string> Index::columns() const {
  std::vector<std::string> names;
  names.reserve(parts.size());
  for (const IndexPart& part : parts) names.push_back(part.column);
  return names;
}

bool Index::has_column(std::string_view column) const {
  return std::ranges::any_of(
      parts, [&](const IndexPart& part) { return equal_ignoring_case(part.column, column); });
}

bool Index::starts_with(const std::vector<std::string>& names) const {
  return names.size() <= parts.size() &&
         std::equal(names.begin(), names.end(), parts.begin(),
                    [](const std::string& wanted, const IndexPart& part) {
                      return equal_ignoring_case(wanted, part.column);
                    });
}

bool Table::has_index_on(std::string_view column_name) const {
  return std::ranges::any_of(indexes,
                             [&](const Index& own) { return own.has_column(column_name); });
}

const Index* Table::index_starting_with(const std::vector<std::string>& names) const {
  const Index* found = clustered_index();
  if (found != nullptr && found->starts_with(names)) return found;
  found = nullptr;
  for (const Index& candidate : indexes) {
    if (candidate.starts_with(names) && (found == nullptr || (candidate.unique && !found->unique)))
      found = &candidate;
  }
  return found;
}

const Column* Table::column(std::string_view column_name) const {
  return find_named(columns, column_name);
}

const Index* Table::index(std::string_view index_name) const {
  return find_named(indexes, index_name);
}

const Index* Table::clustered_index() const {
  if (const Index* primary = index("PRIMARY")) return primary;
  const auto whole_and_required = [this](const IndexPart& part) {
    const Column* found = column(part.column);
    return found != nullptr && !found->nullable && part.prefix == 0;
  };
  const auto promoted = std::ranges::find_if(indexes, [&](const Index& candidate) {
    return candidate.unique && std::ranges::all_of(candidate.parts, whole_and_required);
  });
  return promoted == indexes.end() ? nullptr : &*promoted;
}

const Index* Table::unique_key_within(const std::vector<std::string>& names) const {
  const auto is_named = [&](const IndexPart& part) {
    return std::ranges::any_of(
        names, [&](const std::string& wanted) { return equal_ignoring_case(wanted, part.column); });
  };
  const auto fits = [&](const Index& key) {
    return key.unique && std::ranges::all_of(key.parts, is_named);
  };
  if (const Index* primary = index("PRIMARY"); primary != nullptr && fits(*primary)) return primary;
  const auto found = std::ranges::find_if(indexes, fits);
  return found == indexes.end() ? nullptr : &*found;
}

}  // namespace unknot
