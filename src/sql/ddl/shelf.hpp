#pragma once

#include <deque>
#include <map>
#include <optional>
#include <utility>

#include "sql/ddl/cursor.hpp"

namespace unknot::sql::ddl {

/// A name and then its database, in lower case.
using Folded = std::pair<std::string, std::string>;

/// Objects that have a `schema` and a `name`, in the order in which they came. None ever moves.
template <typename Item>
class Shelf {
 public:
  /// One script may say which database it is for and the next not, and on some systems case does
  /// not matter. So if nothing has just this name, what can be meant by it will do.
  [[nodiscard]] std::optional<std::size_t> place_of(const Name& name) const {
    if (const auto place = exact_place_of(name)) return place;
    const std::string folded = lowered(name.name);
    for (const std::string& schema : {lowered(name.schema), std::string()}) {
      if (const auto found = places_.find({folded, schema}); found != places_.end())
        return found->second;
    }
    const auto first = places_.lower_bound({folded, ""});
    const auto fits = [&](auto entry) {
      return entry != places_.end() && entry->first.first == folded;
    };
    if (!name.schema.empty() || !fits(first) || fits(std::next(first))) return std::nullopt;
    return first->second;
  }

  [[nodiscard]] Item* find(const Name& name) {
    const auto place = place_of(name);
    return place ? at(*place) : nullptr;
  }
  [[nodiscard]] Item* find_exactly(const Name& name) {
    const auto place = exact_place_of(name);
    return place ? at(*place) : nullptr;
  }
  /// Null if it has been removed.
  [[nodiscard]] Item* at(std::size_t place) { return items_[place] ? &*items_[place] : nullptr; }
  [[nodiscard]] const std::deque<std::optional<Item>>& places() const { return items_; }

  /// In the place of the one that has just its name, if there is one.
  Item& put(Item item) {
    if (Item* earlier = find_exactly({item.schema, item.name})) return *earlier = std::move(item);
    list(item, items_.size());
    return *items_.emplace_back(std::move(item));
  }

  /// `item` is null, or one of these.
  void remove(const Item* item) {
    if (item != nullptr) items_[unlist(*item)].reset();
  }

  void rename(Item& item, const Name& to) {
    const std::size_t place = unlist(item);
    remove(find_exactly(to));
    item.schema = to.schema;
    item.name = to.name;
    list(item, place);
  }

  void remove_all_in(const std::string& schema) {
    for (const std::size_t place : std::exchange(ever_in_[lowered(schema)], {})) {
      if (const Item* item = at(place);
          item != nullptr && equal_ignoring_case(item->schema, schema))
        remove(item);
    }
  }

 private:
  static Folded key_of(const auto& item) { return {lowered(item.name), lowered(item.schema)}; }

  [[nodiscard]] std::optional<std::size_t> exact_place_of(const Name& name) const {
    for (auto [entry, end] = places_.equal_range(key_of(name)); entry != end; ++entry) {
      const Item& item = *items_[entry->second];
      if (item.name == name.name && item.schema == name.schema) return entry->second;
    }
    return std::nullopt;
  }

  void list(const Item& item, std::size_t place) {
    places_.emplace(key_of(item), place);
    ever_in_[lowered(item.schema)].push_back(place);
  }

  std::size_t unlist(const Item& item) {
    auto entry = places_.lower_bound(key_of(item));
    while (at(entry->second) != &item) ++entry;
    const std::size_t place = entry->second;
    places_.erase(entry);
    return place;
  }

  std::deque<std::optional<Item>> items_;
  std::multimap<Folded, std::size_t> places_;
  std::map<std::string, std::vector<std::size_t>> ever_in_;  ///< Each database.
};

}  // namespace unknot::sql::ddl
