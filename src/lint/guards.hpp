#pragma once

#include <map>

#include "lint/footprint.hpp"

namespace unknot::lint {

/// The tables of the guards that a transaction took before some statement.
using GuardTables = std::vector<std::uint64_t>;

GuardTables guards_before(const Footprint& footprint, const RowAccess& access);

/// Whether `access` names the value by which `guard` was locked.
bool shares_its_key(const RowAccess& guard, const RowAccess& access);

/// Learns which lock, taken first, keeps others away from which table's rows.
///
/// Locking an order first protects its items, since no other order has them. It does not protect
/// the stock. The log tells the two apart once a row has turned up twice, under one guard or under
/// two; until then, names and foreign keys have to.
class Guards {
 public:
  void learn(const Footprint& footprint);

  /// Whether two transactions that both took one of `guards` never meet on a row of `table`.
  [[nodiscard]] bool protect(const GuardTables& guards, std::uint64_t table) const;

  /// Whether they cannot run at once at all, since all take the very same row.
  [[nodiscard]] bool serialise(const GuardTables& guards, std::uint64_t table) const;

 private:
  struct Evidence {
    std::uint64_t first_guard = 0;
    std::size_t last_transaction = 0;
    bool is_parent = false;
    bool is_mutex = false;  ///< It is locked, but not written.
    bool varies_with_key = false;
    bool one_guard = true;
    bool repeated = false;
    bool agreed = false;
    bool contradicted = false;
  };

  struct Sighting {
    std::uint64_t row = 0;
    std::uint64_t guard = 0;
    std::size_t transaction = 0;
  };

  void learn(const Footprint& footprint, const RowAccess& guard, const RowAccess& access);

  std::map<std::pair<std::uint64_t, std::uint64_t>, Evidence> evidence_;
  std::vector<Sighting> recent_ = std::vector<Sighting>(std::size_t{1} << 16U);  ///< By hash.
  std::size_t transactions_ = 0;
};

}  // namespace unknot::lint
