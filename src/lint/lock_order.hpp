#pragma once

// lock_order has four sources of evidence. None compares transactions pair by pair: they boil
// a log down to the locks that are held while others are asked for, and those go to the reasoner.

#include <deque>
#include <map>
#include <set>

#include "lint/guards.hpp"

namespace unknot::lint {

/// The code paths that meet in a cycle, sorted, each once.
using Meeting = std::set<std::uint64_t>;

/// So many code paths show an edge as well as more would, and the search stays linear in the kinds.
constexpr std::size_t max_paths_of_an_edge = 8;

struct Cycle {
  std::vector<std::string> tables{};  ///< One, for a loop over its keys.
  std::vector<std::string> key{};
  std::string loop{};  ///< For one code path's loop: its verb and key, as the fingerprint has them.
  std::vector<Witness> witnesses{};
  std::set<Meeting> meetings{};
  std::set<Meeting> direct_meetings{};  ///< Of a ring of tables: those that the text spells out.
  std::size_t count = 0;
  Basis transaction = Basis::logged;
  bool indirect =
      false;  ///< It takes a join, a cascade or the like, which the text does not spell out.
  bool polls = false;  ///< One side goes to the head of a queue, where the other's row is.
  bool at_a_gap = false;
  bool on_new_rows = false;
  bool widens = false;  ///< Each side has one row of a table, and then searches it for more.
  Severity severity = Severity::error;
  std::string summary{};  ///< These two are empty where the tables and the key say it all.
  std::string hazard{};
};

/// Finds loops whose keys no one way of sorting explains.
class KeyOrder {
 public:
  static constexpr std::size_t max_loops = 10'000;

  /// False if something was passed over for want of room.
  bool add(const Footprint& footprint);
  [[nodiscard]] std::vector<Cycle> cycles(const Guards& guards) const;

 private:
  using Orders = std::uint8_t;  ///< A bit for each way of sorting that all transactions have kept.

  struct Loop {
    Cycle cycle{};
    std::uint64_t table = 0;
    GuardTables guards{};  ///< Those that every transaction took.
    Orders orders = UINT8_MAX;
    Orders orders_but_last = UINT8_MAX;
    std::uint64_t first_row = 0;  ///< If every transaction starts with it; else 0.
    std::uint64_t last_row = 0;
    bool exclusive = false;
    bool leads = false;  ///< Some transaction has no lock on the table before it.
    Witness example{};
  };

  static void add(Loop& loop, const Footprint& footprint, std::span<const RowAccess* const> keys);
  [[nodiscard]] std::vector<Cycle> by_different_keys(const Guards& guards) const;

  /// By the kind of key and the verb; and under `Verb::other`, all verbs together.
  std::map<std::pair<std::uint64_t, sql::Verb>, Loop> loops_;
  std::vector<const RowAccess*> sorted_;
};

struct CycleList {
  std::vector<Cycle> found{};
  bool is_all = true;  ///< Otherwise the search ran out of effort.
};

/// Finds cycles, of any length, in the order in which transactions first lock tables.
class TableOrder {
 public:
  static constexpr std::size_t max_tables = 128;  ///< Of one transaction.
  static constexpr std::size_t max_edges = 100'000;

  /// A code path holds a lock on one table while it asks for one on another.
  struct Edge {
    std::uint64_t from = 0;  ///< These are families, unless both tables are of one.
    std::uint64_t to = 0;
    std::uint64_t wanted_family = 0;
    Use held = Use::shared;
    Use wanted = Use::shared;
    GuardTables guards{};
    std::uint64_t path = 0;
    Witness witness{};
    Basis transaction = Basis::logged;
    bool indirect = false;
    std::size_t count = 0;
  };

  /// False if something was passed over for want of room.
  bool add(const Footprint& footprint);
  [[nodiscard]] CycleList cycles(const Guards& guards) const;

 private:
  bool add_edge(const Footprint& footprint, const RowAccess& held, const RowAccess& wanted);

  std::vector<Edge> edges_;
  std::unordered_map<std::uint64_t, std::vector<std::size_t>> alike_;  ///< But for their paths.
};

/// Finds two code paths that cross inside an index: at a gap, at an entry that one of them writes,
/// between an entry and its row, or where each has one row and searches for more. It takes the
/// schema.
class IndexOrder {
 public:
  static constexpr std::size_t max_edges = 100'000;

  /// A lock on rows, or else one in an index.
  struct Step {
    std::uint64_t table = 0;
    Use use = Use::shared;
    std::optional<IndexLock> in_index{};
  };

  struct Edge {
    Step held{};
    Step wanted{};
    GuardTables guards{};
    GuardTables owners{};  ///< Those of the guards by whose key the wanted rows are picked.
    std::uint64_t path = 0;
    Witness witness{};
    Basis transaction = Basis::logged;
    bool within_a_statement = false;
  };

  /// False if something was passed over for want of room.
  bool add(const Footprint& footprint);
  [[nodiscard]] CycleList cycles(const Guards& guards) const;

 private:
  bool add(const Footprint& footprint, std::span<const RowAccess> accesses);
  void add_edges(const Footprint& footprint);

  std::vector<Edge> edges_;
  std::vector<const RowAccess*> firsts_;                   ///< Of each target.
  std::unordered_map<std::uint64_t, std::size_t> counts_;  ///< By path.
  std::set<std::uint64_t> seen_;                           ///< Sequences of targets.
  std::unordered_map<std::uint64_t, std::size_t> alike_;   ///< How many edges have the same steps.
};

/// Finds two recent transactions that locked the very same two rows in opposite orders. They make
/// the best witnesses, and show the cycles that run through a table twice.
class RowOrder {
 public:
  /// Takes the transaction of `footprint`, which is then of no more use.
  void add(const Footprint& footprint, AppTransaction& transaction, Profiles& profiles);
  [[nodiscard]] std::vector<Cycle> cycles() const;

 private:
  struct Sighting {
    std::uint64_t pair = 0;  ///< A hash of the row that was held and the row that was wanted.
    std::size_t transaction = 0;
  };

  struct Recent {
    AppTransaction transaction{};
    std::uint64_t path = 0;
  };

  void compare(const Footprint& footprint, const RowAccess& held, const RowAccess& wanted,
               const Recent& other, Profiles& profiles);

  std::vector<Sighting> sightings_ = std::vector<Sighting>(std::size_t{1} << 16U);  ///< By hash.
  std::deque<Recent> recent_;
  std::size_t recent_bytes_ = 0;
  std::size_t transactions_ = 0;
  std::vector<const RowAccess*> locks_;
  Footprint other_;
  std::map<std::pair<std::uint64_t, std::uint64_t>, Cycle> found_;  ///< By tables.
};

/// The two steps that make a transaction one edge of a cycle.
Witness edge_witness(const Footprint& footprint, const RowAccess& held, const RowAccess& wanted);

/// One finding for each cycle that brings together code paths which no other does.
std::vector<Finding> lock_order_findings(std::vector<Cycle> cycles,
                                         const std::vector<Cycle>& on_same_rows);

}  // namespace unknot::lint
