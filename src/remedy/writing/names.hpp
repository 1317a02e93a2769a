#pragma once

// The user's own text, with a name in place of each value. One name stands for one value.

#include <deque>
#include <map>
#include <set>

#include "remedy/subject.hpp"

namespace unknot::remedy {

struct NamedText {
  std::string named{};  ///< With `:sku` for a value,
  std::string plain{};  ///< and with `?`.
};

/// For one transaction.
class Namer {
 public:
  /// `modelled` are the columns whose `+ 1` stands for an amount that is not known.
  Namer(sql::Catalog catalog, std::vector<std::string> modelled)
      : catalog_(std::move(catalog)), modelled_(std::move(modelled)) {}

  /// Makes the key of a parent go by the name of the column that refers to it: `id = :cart_id`.
  void learn_references(const std::vector<const PlannedStep*>& steps, std::string_view preferred);

  /// Long lists are shortened. A value that names no row is known only to the `origin` that has it.
  NamedText name(std::string_view text, const PlannedStep* origin, bool is_cut = false);

  [[nodiscard]] std::size_t count() const { return taken_.size(); }

  /// Without its @.
  const std::string& name_of_variable(std::string_view variable);

 private:
  struct Known {
    workload::Label label;
    std::string value;
    const PlannedStep* origin;  ///< Null for a key, which is the same wherever it occurs.
    std::string name{};
  };

  /// By slot; empty for a literal that stays.
  std::map<int, std::string> names_in(const sql::Statement& tree, const PlannedStep* origin);
  const std::string& name_of(const sql::Value& value, workload::Label label,
                             const sql::Statement& tree, const PlannedStep* origin);
  [[nodiscard]] const Known* key_like(const sql::Value& value, const workload::Label& label) const;
  const std::string& add(Known known, std::string stem);
  std::string unused(const std::string& stem);

  sql::Catalog catalog_;
  std::vector<std::string> modelled_;
  std::deque<Known> known_;
  std::map<std::string, std::string, std::less<>> variables_;
  std::set<std::string> taken_;
};

}  // namespace unknot::remedy
