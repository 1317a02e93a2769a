#include "model/baseline.hpp"

#include "model/family.hpp"
#include "model/text.hpp"

namespace unknot {

std::string Naming::table(std::string_view name) const {
  std::string family = lowered(family_name(name));
  if (!members_) return family;
  const auto member = members_->find(family);
  return lowered(member != members_->end() ? member->second : name);
}

std::string Naming::part_of(std::string_view table, std::string_view name) const {
  if (shard_of(table).empty()) return std::string(name);
  return members_ ? in_shard_of(name, table, this->table(table)) : family_name(name);
}

bool Baseline::covers(const std::string& fingerprint,
                      const std::function<std::string(const Naming&)>& fingerprint_under) const {
  const auto is_listed = [&](const Naming& naming) {
    return fingerprints_.contains(fingerprint_under(naming));
  };
  if (fingerprints_.contains(fingerprint)) return true;
  const bool is_covered =
      is_listed(Naming(std::map<std::string, std::string>())) ||
      (tried_.insert(fingerprint).second && std::ranges::any_of(namings_, is_listed));
  if (is_covered) fingerprints_.insert(fingerprint);
  return is_covered;
}

}  // namespace unknot
