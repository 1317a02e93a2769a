#pragma once

// The order of tables that the fewest edits can meet, from the statements alone.

#include "planning/measures.hpp"

namespace unknot::planning {

class Ordering {
 public:
  /// `weights` say for each kind how much it matters that it needs no edit.
  Ordering(const Mix& mix, const Measures& measures, std::vector<double> weights);

  /// It begins with `first`.
  [[nodiscard]] Order order_after(const Tables& first) const;

  /// Adds what `kind` has to do to keep `order`, and to take the rows of each table in one way.
  void comply(std::size_t kind, const Order& order, Choice& choice) const;

  [[nodiscard]] bool comes_late_to(std::size_t kind, const Table* table, const Order& order) const;

  /// The contested tables that it locks, as it comes to them.
  [[nodiscard]] Tables tables_of(std::size_t kind) const;

 private:
  /// How a kind locks one table.
  struct Visit {
    const Table* table = nullptr;
    Tables after{};  ///< It has locks in those by the time of its last new lock here.
    bool waits = false;
    bool is_disorderly = false;  ///< It raises a lock, or comes to its rows in no fixed order.
    double cost = 0;             ///< Of locking its rows first.
  };

  void add_visits(const remedy::Example& run, std::vector<Visit>& visits) const;
  [[nodiscard]] double cost_of(const Visit& visit, std::size_t shown) const;
  bool move(const Table* table, const Tables& first, Order& order) const;
  [[nodiscard]] std::vector<Visit> visits_of(std::size_t kind) const;
  [[nodiscard]] double cost_around(const Table* table, const Order& order) const;
  [[nodiscard]] bool sorts_new_rows(std::size_t kind, const Table& table) const;
  static bool is_late(const Visit& visit, const Order& order);

  const Mix& mix_;
  const Measures& measures_;
  std::vector<double> weights_;
  std::vector<std::vector<Visit>> visits_;  ///< By kind.
  std::map<const Table*, std::vector<std::size_t>> visitors_;
  std::map<const Table*, Tables> neighbours_;
};

}  // namespace unknot::planning
