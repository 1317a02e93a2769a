#include "app/inputs/migrations.hpp"

#include <fmt/core.h>

#include <array>
#include <filesystem>
#include <set>

#include "model/errors.hpp"
#include "model/text.hpp"

namespace unknot::app {
namespace {

/// Each number has its length first, and no leading zeros, so that any size compares by value.
using MigrationVersion = std::vector<std::pair<std::size_t, std::string>>;

/// Of "1.2_3__name" it is 1, 2, 3.
MigrationVersion version_at_start(std::string_view text) {
  MigrationVersion version;
  while (!text.empty() && is_digit(text[0])) {
    std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
    text.remove_prefix(digits.size());
    while (digits.starts_with('0')) digits.remove_prefix(1);
    version.emplace_back(digits.size(), digits);
    if (!text.empty() && has(std::string_view("._-"), text[0])) text.remove_prefix(1);
  }
  while (version.size() > 1 && version.back().first == 0) version.pop_back();
  return version;
}

/// diesel takes 2024-01-31-120000 for 20240131120000, and a project may have both forms.
std::string without_dashes_in_date(std::string name) {
  constexpr std::string_view form = "0000-00-00-000000";
  const auto fits = [](char wanted, char c) { return wanted == '0' ? is_digit(c) : c == wanted; };
  if (name.size() < form.size() || !std::equal(form.begin(), form.end(), name.begin(), fits))
    return name;
  return replace_all(name.substr(0, form.size()), "-", "") + name.substr(form.size());
}

/// A file's or a folder's name, ordered so that upgrade_9 comes before upgrade_10.
struct NumberedName {
  std::string prefix;
  MigrationVersion version;
  std::string whole;

  explicit NumberedName(const std::string& name) : whole(without_dashes_in_date(name)) {
    prefix = whole.substr(0, whole.find_first_of("0123456789"));
    version = version_at_start(std::string_view(whole).substr(prefix.size()));
  }
  auto operator<=>(const NumberedName&) const = default;
};

enum class MigrationStage { by_name, baseline, versioned, repeatable, afterwards, never };

struct Migration {
  MigrationStage stage = MigrationStage::by_name;
  MigrationVersion version{};  ///< Flyway's, which holds across folders.
  std::vector<NumberedName> names{};
  std::string path{};

  auto operator<=>(const Migration&) const = default;
};

/// "-down.sql" may also be the end of a description, so it needs its twin.
bool undoes(const std::filesystem::path& relative, const std::string& path,
            const std::set<std::string>& all) {
  for (const std::filesystem::path& part : relative) {
    const std::string name = lowered(part.string());
    for (const std::string_view word : split(name, '.')) {
      if (has(std::array{"down", "undo", "rollback", "revert"}, word)) return true;
    }
  }
  constexpr std::string_view ending = "down.sql";
  return path.ends_with(ending) &&
         all.contains(path.substr(0, path.size() - ending.size()) + "up.sql");
}

Migration migration_at(const std::string& path, const std::filesystem::path& relative) {
  using enum MigrationStage;
  Migration migration{.path = path};
  const std::string name = relative.filename().string();
  const bool has_version = name.size() > 1 && is_digit(name[1]) && contains(name, "__");
  if (has_version && name[0] == 'V') migration.stage = versioned;
  if (has_version && name[0] == 'B') migration.stage = baseline;
  if (has_version && name[0] == 'U') migration.stage = never;
  if (name.starts_with("R__")) migration.stage = repeatable;
  if (name.starts_with("afterMigrate.") || name.starts_with("afterMigrate__"))
    migration.stage = afterwards;
  if (migration.stage == by_name) {
    for (const std::filesystem::path& part : relative) migration.names.emplace_back(part.string());
  } else if (has_version) {
    migration.version = version_at_start(std::string_view(name).substr(1));
  } else {  // Flyway compares descriptions as text.
    migration.version = {{0, replace_all(relative.stem().string(), "_", " ")}};
  }
  return migration;
}

/// Flyway's latest baseline stands for all the versions up to its own.
void leave_out_superseded(std::vector<Migration>& migrations) {
  MigrationVersion latest;
  for (const Migration& migration : migrations) {
    if (migration.stage == MigrationStage::baseline) latest = std::max(latest, migration.version);
  }
  std::erase_if(migrations, [&](const Migration& migration) {
    return (migration.stage == MigrationStage::baseline && migration.version < latest) ||
           (migration.stage == MigrationStage::versioned && migration.version <= latest);
  });
}

}  // namespace

std::vector<std::string> sql_files_in(const std::string& folder) {
  namespace fs = std::filesystem;
  std::vector<std::string> files;
  std::error_code error;
  std::set<fs::path> seen{fs::canonical(folder, error)};  // A link may lead back.
  for (fs::recursive_directory_iterator
           entry(folder, fs::directory_options::follow_directory_symlink, error),
       end;
       !error && entry != end; entry.increment(error)) {
    std::error_code ignored;
    const std::string name = entry->path().filename().string();
    if (name.starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (entry->is_directory(ignored)) {
      if (!seen.insert(fs::canonical(entry->path(), ignored)).second)
        entry.disable_recursion_pending();
    } else if (lowered(name).ends_with(".sql")) {
      files.push_back(entry->path().string());
    }
  }
  if (error) throw InputError(fmt::format("{}: cannot list it: {}", folder, error.message()));
  return files;
}

std::vector<std::string> in_order_of_application(const std::vector<std::string>& files,
                                                 const std::string& folder) {
  const std::set<std::string> all(files.begin(), files.end());
  std::vector<Migration> migrations;
  for (const std::string& path : files) {
    const std::filesystem::path relative = std::filesystem::path(path).lexically_relative(folder);
    Migration migration = migration_at(path, relative);
    if (migration.stage != MigrationStage::never && !undoes(relative, path, all))
      migrations.push_back(std::move(migration));
  }
  leave_out_superseded(migrations);
  std::ranges::sort(migrations);
  std::vector<std::string> ordered;
  ordered.reserve(migrations.size());
  for (Migration& migration : migrations) ordered.push_back(std::move(migration.path));
  return ordered;
}

bool Sections::is_down(std::string_view line) {
  if (!line.starts_with("--") && !line.starts_with('#')) return down_;
  const std::string words =
      lowered(squeezed(line.substr(std::min(line.find_first_not_of("-# "), line.size()))));
  const auto is_among = [&](std::initializer_list<std::string_view> marks) {
    return std::ranges::any_of(marks,
                               [&](std::string_view mark) { return words.starts_with(mark); });
  };
  // Those of dbmate, goose, sql-migrate, Play and MyBatis.
  if (is_among({"migrate:up", "+goose up", "+migrate up", "!ups"})) down_ = false;
  if (is_among({"migrate:down", "+goose down", "+migrate down", "!downs", "//@undo", "// @undo"}))
    down_ = true;
  return down_;
}

}  // namespace unknot::app
