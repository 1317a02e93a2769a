#include "analysis/lint/footprint.hpp"

namespace unknot::analysis::lint {
namespace {

bool is_within(std::span<const Cell> part, std::span<const Cell> whole) {
  return std::ranges::all_of(part, [&](const Cell& cell) {
    return std::ranges::find(whole, cell.hash, &Cell::hash) != whole.end();
  });
}

bool has_column(std::span<const Cell> cells, const Cell& like) {
  return std::ranges::any_of(
      cells, [&](const Cell& cell) { return cell.column->hash == like.column->hash; });
}

/// A key that the insert does not give is one that the server chose, and the code was then told.
bool may_have_inserted(const Touch& insert, const Touch& later) {
  const bool by_generated_key = later.key.size() == 1 && !has_column(insert.key, later.key[0]);
  return !insert.shape->statement.upsert && !insert.shape->statement.ignores &&
         !later.key.empty() && (by_generated_key || is_within(later.key, insert.key));
}

std::string_view without_quotes(const sql::Token& literal) {
  const bool plain = literal.text.size() >= 2 && literal.text.front() == '\'' && !literal.unclosed;
  return plain ? literal.text.substr(1, literal.text.size() - 2) : literal.text;
}

std::string_view take_number(std::string_view& text) {
  while (text.size() > 1 && text[0] == '0' && is_digit(text[1])) text.remove_prefix(1);
  const std::string_view digits(text.begin(), std::ranges::find_if_not(text, is_digit));
  text.remove_prefix(digits.size());
  return digits;
}

}  // namespace

bool same_row(const Touch& a, const Touch& b) {
  if (a.table() != b.table() || a.key.empty() || b.key.empty()) return false;
  if (a.key.size() == b.key.size()) return a.row == b.row;
  return a.key.size() < b.key.size() ? is_within(a.key, b.key) : is_within(b.key, a.key);
}

bool may_be_same_row(const Touch& a, const Touch& b) {
  return a.table() == b.table() && std::ranges::all_of(a.key, [&](const Cell& cell) {
           return !has_column(b.key, cell) || is_within({&cell, 1}, b.key);
         });
}

/// A column that is searched but not inserted, such as a status, is left to its default.
bool inserts_what_is_sought(const Touch& insert, const Touch& search) {
  if (insert.table() != search.table()) return false;
  bool agrees = false;
  for (const Cell& cell : search.key) {
    if (!has_column(insert.key, cell)) continue;
    if (!is_within({&cell, 1}, insert.key)) return false;
    agrees = true;
  }
  return agrees;
}

void Footprint::read(const Episode& episode, Shapes& shapes) {
  episode_ = &episode;
  skeletons_.resize(std::max(skeletons_.size(), episode.statements.size()));
  shapes_.clear();
  std::size_t cells = 0;
  for (std::size_t i = 0; i < episode.statements.size(); ++i) {
    if (skeletons_[i].literals.capacity() > Shapes::max_rows)
      skeletons_[i] = {};  // Or each slot would keep its largest.
    skeletons_[i].read(episode.statements[i].sql);
    shapes_.push_back(&shapes.of(skeletons_[i]));
    locks_gaps_ = shapes_.back()->sets_gap_locks.value_or(locks_gaps_);
    for (const Reach& reach : shapes_.back()->reaches) cells += reach.rows * reach.key.size();
  }
  cells_.clear();
  cells_.reserve(cells);  // Touches point into it.
  touches_.clear();
  overflowed_ = std::ranges::any_of(shapes_, &Shape::too_deep);
  for (std::size_t i = 0; i < shapes_.size(); ++i) {
    for (const Reach& reach : shapes_[i]->reaches) add_touches(*shapes_[i], reach, i);
  }
  guards_.clear();
  path_ = 0;
  for (Touch& touch : touches_) relate_to_earlier(touch);
}

void Footprint::add_touches(const Shape& shape, const Reach& reach, std::size_t statement) {
  const std::vector<sql::Token>& literals = skeletons_[statement].literals;
  const std::size_t first = touches_.size();
  overflowed_ |= first + reach.rows > max_touches || reach.rows == Shapes::max_rows;
  for (std::size_t row = 0; row < reach.rows && touches_.size() < max_touches; ++row) {
    Touch touch{&shape, &reach, statement, literals};
    const std::size_t start = cells_.size();
    for (const KeyColumn& column : reach.key) {
      const sql::Token& literal = literals.at(column.slots[column.slots.size() > 1 ? row : 0]);
      if (literal.kind == sql::TokenKind::placeholder) continue;

      const std::string_view value = without_quotes(literal);
      cells_.push_back({&column, literal.text, value, quick_hash(value, column.hash)});
      touch.row += cells_.back().hash ^ reach.table_id;
      touch.key_kind += column.hash ^ reach.table_id;
    }
    touch.key = std::span(cells_).subspan(start);
    touches_.push_back(touch);
  }
  if (!reach.in_index_order || reach.rows == 1) return;
  std::ranges::stable_sort(std::span(touches_).subspan(first), [](const Touch& a, const Touch& b) {
    return std::ranges::lexicographical_compare(a.key, b.key, [](const Cell& x, const Cell& y) {
      return compare_naturally(x.value, y.value) < 0;
    });
  });
}

void Footprint::relate_to_earlier(Touch& touch) {
  constexpr std::size_t max_guards = 3;
  if (episode_->transaction == Basis::unknown || touch.access() == Access::insert) return;
  touch.held = touch.shape->never_waits;
  bool first_of_its_table = true;
  for (const Touch& earlier : std::span(touches_.data(), &touch)) {
    if (earlier.table() != touch.table()) continue;
    if (earlier.access() == Access::insert) {
      touch.fresh |= may_have_inserted(earlier, touch);
    } else if (earlier.access() != Access::read) {
      first_of_its_table &= earlier.fresh;
      touch.held |= earlier.shape->never_waits;  // It goes on with the rows that it got.
      touch.held |= earlier.access() >= touch.access() && !earlier.key.empty() &&
                    is_within(earlier.key, touch.key);
    }
  }
  if (!first_of_its_table || touch.fresh || touch.access() == Access::read) return;
  path_ = quick_hash(name_of(touch.shape->statement.verb), path_ ^ touch.table());
  if (touch.access() == Access::exclusive && touch.row != 0 && touch.reach->rows == 1 &&
      guards_.size() < max_guards)
    guards_.push_back(&touch);
}

Witness Footprint::witness(std::span<const std::pair<std::string_view, const Touch*>> steps) const {
  Witness witness{episode_->trace, episode_->thread, episode_->message_id};
  for (const auto& [role, touch] : steps) {
    std::vector<std::string> conditions;
    for (const Cell& cell :
         touch->access() == Access::insert ? std::span<const Cell>() : touch->key)
      conditions.push_back(
          sql::readable_name(cell.column->name).append(" = ").append(cell.literal));
    const AppStatement& statement = episode_->statements[touch->statement];
    witness.steps.push_back(
        {std::string(role) + (touch->reach->by_foreign_key ? ", by a foreign key," : ""),
         touch->reach->table, join(conditions, " AND "), statement.sql, statement.source});
  }
  return witness;
}

std::weak_ordering compare_naturally(std::string_view a, std::string_view b) {
  const auto is_signed = [](std::string_view text) {
    return text.starts_with('-') || contains(text, ".");
  };
  if (is_signed(a) || is_signed(b)) {
    const auto x = to_number<double>(a);
    const auto y = to_number<double>(b);
    if (x && y) return std::weak_order(*x, *y);
  }
  while (!a.empty() && !b.empty()) {
    if (is_digit(a[0]) && is_digit(b[0])) {
      const std::string_view x = take_number(a);
      const std::string_view y = take_number(b);
      if (x != y) return std::pair(x.size(), x) <=> std::pair(y.size(), y);
    } else {
      if (to_lower(a[0]) != to_lower(b[0]))
        return static_cast<unsigned char>(to_lower(a[0])) <=>
               static_cast<unsigned char>(to_lower(b[0]));
      a.remove_prefix(1);
      b.remove_prefix(1);
    }
  }
  return a.size() <=> b.size();
}

}  // namespace unknot::analysis::lint
