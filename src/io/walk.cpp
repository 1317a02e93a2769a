#include "io/walk.hpp"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <ranges>
#include <span>
#include <vector>

#include "io/errors.hpp"

namespace unknot::io {
namespace {

namespace fs = std::filesystem;

constexpr auto vendored =
    std::to_array<std::string_view>({"node_modules", "vendor", "third_party", "site-packages",
                                     "venv", "bower_components", "__pycache__"});

/// One line of a .gitignore. libgit2 has them too, but only for a repository, and it would bring
/// its network libraries into each start of the program.
struct IgnoreRule {
  std::size_t base = 0;  ///< How deep its folder is.
  std::vector<std::string> parts{};
  bool only_folders = false;
  bool allows = false;
};

using Parts = std::span<const std::string>;

bool matches(Parts pattern, Parts path) {
  if (pattern.empty() || path.empty()) return pattern.empty() && path.empty();
  if (pattern[0] == "**")
    return pattern.size() == 1 || matches(pattern.subspan(1), path) ||
           matches(pattern, path.subspan(1));
  return fnmatch(pattern[0].c_str(), path[0].c_str(), 0) == 0 &&
         matches(pattern.subspan(1), path.subspan(1));
}

IgnoreRule rule_from(std::string_view line, std::size_t base) {
  IgnoreRule rule{
      .base = base, .only_folders = line.ends_with('/'), .allows = line.starts_with('!')};
  if (rule.allows) line.remove_prefix(1);
  if (rule.only_folders) line.remove_suffix(1);
  if (line.find('/') == std::string_view::npos) rule.parts.emplace_back("**");
  for (const fs::path& part : fs::path(line).relative_path()) {
    if (part != "**" || rule.parts.empty() || rule.parts.back() != "**") rule.parts.push_back(part);
  }
  return rule;
}

class Walker {
 public:
  explicit Walker(const std::function<void(const std::string&)>& visit) : visit_(visit) {}

  /// The rules of the folders above it count too, up to the top of its checkout.
  void walk_from(const fs::path& root) {
    const fs::path whole = fs::canonical(root);
    std::vector<fs::path> above;
    for (fs::path folder = whole; !fs::exists(folder / ".git");
         above.push_back(folder = folder.parent_path())) {
      if (folder != folder.root_path()) continue;
      above.clear();
      break;
    }
    for (const fs::path& folder : above | std::views::reverse) {
      read_rules(folder);
      path_.push_back(*std::next(whole.begin(), std::distance(folder.begin(), folder.end())));
    }
    walk(root);
  }

 private:
  void read_rules(const fs::path& folder) {
    std::ifstream file(folder / ".gitignore");
    for (std::string line; std::getline(file, line);) {
      line.erase(line.find_last_not_of(" \r") + 1);
      if (!line.empty() && line[0] != '#' && line != "!" && line != "/")
        rules_.push_back(rule_from(line, path_.size()));
    }
  }

  [[nodiscard]] bool is_ignored(bool is_a_folder) const {
    for (const IgnoreRule& rule : rules_ | std::views::reverse) {
      const Parts own = Parts(path_).subspan(rule.base);
      // Most rules are about a name alone.
      const bool is_by_name = rule.parts.size() == 2 && rule.parts[0] == "**";
      if ((is_a_folder || !rule.only_folders) &&
          matches(rule.parts, is_by_name ? own.last(1) : own))
        return !rule.allows;
    }
    return false;
  }

  void walk(const fs::path& folder) {
    const std::size_t outer_rules = rules_.size();
    read_rules(folder);
    std::vector<std::pair<std::string, bool>> entries;
    std::error_code unreadable;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, unreadable)) {
      if (!entry.is_symlink(unreadable) &&
          (entry.is_directory(unreadable) || entry.is_regular_file(unreadable)))
        entries.emplace_back(entry.path().filename(), entry.is_directory(unreadable));
    }
    std::ranges::sort(entries);
    const std::string prefix = folder == "." ? "" : (folder / "").string();
    for (const auto& [name, is_a_folder] : entries) {
      if (name[0] == '.' || (is_a_folder && std::ranges::find(vendored, name) != vendored.end()))
        continue;
      path_.push_back(name);
      if (!is_ignored(is_a_folder)) is_a_folder ? walk(prefix + name) : visit_(prefix + name);
      path_.pop_back();
    }
    rules_.resize(outer_rules);
  }

  const std::function<void(const std::string&)>& visit_;
  std::vector<IgnoreRule> rules_;
  std::vector<std::string> path_;  ///< From the top of the checkout.
};

}  // namespace

void walk_source(const std::string& root, const std::function<void(const std::string&)>& visit) {
  try {
    Walker(visit).walk_from(fs::path(root).lexically_normal());
  } catch (const fs::filesystem_error& error) {
    throw ReadError(root + ": " + error.code().message());
  }
}

bool read_small_file(const std::string& path, std::size_t max_bytes, std::string& into) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  struct stat status{};
  const bool fits = file >= 0 && fstat(file, &status) == 0 &&
                    static_cast<std::size_t>(status.st_size) <= max_bytes;
  into.resize(fits ? static_cast<std::size_t>(status.st_size) : 0);
  const bool is_read = fits && read(file, into.data(), into.size()) == status.st_size;
  if (file >= 0) close(file);
  return is_read;
}

}  // namespace unknot::io
