#include "locating/source_index.hpp"

#include <array>
#include <functional>
#include <ranges>

#include "io/walk.hpp"
#include "model/text.hpp"

namespace unknot::locating {
namespace {

constexpr std::size_t max_bytes = std::size_t{2} * 1024 * 1024;

constexpr auto code_endings = std::to_array<std::string_view>(
    {"java", "kt",  "scala", "groovy", "py",  "rb", "rake",  "php",  "js",  "mjs",
     "cjs",  "jsx", "ts",    "tsx",    "go",  "cs", "c",     "cc",   "cpp", "h",
     "hpp",  "rs",  "pl",    "pm",     "lua", "ex", "swift", "dart", "clj"});

constexpr auto build_files =
    std::to_array<std::pair<std::string_view, Framework>>({{"Gemfile", Framework::rails},
                                                           {"manage.py", Framework::django},
                                                           {"alembic.ini", Framework::sqlalchemy},
                                                           {"artisan", Framework::laravel},
                                                           {"pom.xml", Framework::java},
                                                           {"build.gradle", Framework::java},
                                                           {"build.gradle.kts", Framework::java},
                                                           {"go.mod", Framework::gorm}});

std::string_view last_part(std::string_view text, std::string_view separators) {
  return text.substr(text.find_last_of(separators) + 1);
}

bool is_a_test(std::string_view path) {
  std::string words(path);
  std::ranges::replace_if(words, std::not_fn(is_letter), '_');
  return has_word(words, {"test", "tests", "spec", "fixtures", "migrations", "migrate", "seeds"});
}

std::vector<Snippet> snippets_in(const std::string& text, std::string_view ending) {
  if (ending == "xml") return snippets_in_mapper(text);
  return ending == "sql" ? snippets_in_script(text) : snippets_in_code(text);
}

std::string in_snake_case(std::string_view name) {
  std::string result;
  for (const char c : name)
    result += concat({c != to_lower(c) && !result.empty() ? "_" : "", lowered({&c, 1})});
  return result;
}

/// 0 unless it is defined once, and by a keyword.
std::size_t line_defining(std::string_view method, std::string_view text) {
  std::vector<std::size_t> found;
  for (const std::string_view keyword : {"def ", "def self.", "function ", "fun "}) {
    const std::string start = concat({keyword, method});
    for (std::size_t at = text.find(start); at != std::string_view::npos;
         at = text.find(start, at + 1)) {
      if (text.find_first_of("( \r\n", at + start.size()) == at + start.size()) found.push_back(at);
    }
  }
  return found.size() == 1 ? LineCounter(text).line_at(found[0]) : 0;
}

/// How many of their last parts two paths share.
std::size_t shared_end(std::string_view a, std::string_view b) {
  const std::vector<std::string_view> own = split(a, '/');
  const std::vector<std::string_view> other = split(b, '/');
  return static_cast<std::size_t>(
      std::mismatch(own.rbegin(), own.rend(), other.rbegin(), other.rend()).first - own.rbegin());
}

/// A Java frame has only the file's name, and its package.
std::string whole_path_of(const CodeLine& logged) {
  std::string path = replace_all(logged.path, "\\", "/");
  const std::size_t type = logged.function.find("." + path.substr(0, path.find('.')));
  if (contains(path, "/") || type == std::string::npos) return path;
  return replace_all(logged.function.substr(0, type), ".", "/") + "/" + path;
}

}  // namespace

SourceIndex::SourceIndex(const std::vector<std::string>& roots) {
  for (const std::string& root : roots)
    io::walk_source(root, [this](const std::string& path) { add(path); });
}

void SourceIndex::add(const std::string& path) {
  const std::string_view name = last_part(path, "/");
  const std::string_view ending = last_part(name, ".");
  for (const auto& [file, framework] : build_files) {
    if (file == name && framework_ == Framework::unknown) framework_ = framework;
  }
  if (ending != "xml" && ending != "sql" && !has(code_endings, ending)) return;
  by_name_.emplace(quick_hash(name), files_.size());
  files_.push_back(path);
  if (name.ends_with(".min.js") || !io::read_small_file(path, max_bytes, text_) ||
      has(std::string_view(text_).substr(0, 1024), '\0'))
    return;
  for (Snippet& snippet : snippets_in(text_, ending)) {
    std::vector<Entry>& entries = by_verb_[snippet.text.verb()];
    entries.push_back({files_.size() - 1, std::move(snippet)});
  }
}

std::vector<CodeLine> SourceIndex::places_of(const Shape& shape, std::string_view id) const {
  std::vector<CodeLine> places;
  const auto entries = by_verb_.find(shape.words.empty() ? 0 : Template::number_of(shape.words[0]));
  if (entries == by_verb_.end()) return places;
  const std::vector<std::uint32_t> numbers = Template::numbers_of(shape);
  std::tuple<bool, std::size_t, bool> best;
  for (const auto& [file, snippet] : entries->second) {
    const std::size_t fit = snippet.text.fit_to(shape, numbers);
    if (fit == 0) continue;
    const std::tuple merit(!id.empty() && last_part(snippet.name, ".") == last_part(id, "."), fit,
                           !is_a_test(files_[file]));
    if (merit > best) places.clear();
    best = std::max(best, merit);
    if (merit == best) places.push_back({files_[file], snippet.line, snippet.name, true});
  }
  return places;
}

std::vector<CodeLine> SourceIndex::definitions_of(std::string_view name) const {
  const std::string_view method = last_part(name, ":#.");
  std::string_view type = name.substr(0, name.size() - method.size());
  type = last_part(type.substr(0, type.find_last_not_of(":#.") + 1), ":.\\");
  std::vector<CodeLine> places;
  std::string text;
  for (const std::string& file_name : {concat({type, ".php"}), concat({type, ".kt"}),
                                       in_snake_case(type) + ".rb", in_snake_case(type) + ".py"}) {
    const auto [first, last] = by_name_.equal_range(quick_hash(file_name));
    for (const std::size_t file : std::ranges::subrange(first, last) | std::views::values) {
      if (!io::read_small_file(files_[file], max_bytes, text)) continue;
      if (const std::size_t line = line_defining(method, text))
        places.push_back({files_[file], line, "", true});
    }
  }
  std::ranges::sort(places, {}, &CodeLine::path);
  return places;
}

void SourceIndex::resolve(CodeLine& logged) const {
  const std::string path = whole_path_of(logged);
  std::vector<std::size_t> best;
  // A name alone will do only if the log has no more, since a library has a models.py too.
  std::size_t most = contains(path, "/") ? 2 : 1;
  const auto [first, last] = by_name_.equal_range(quick_hash(last_part(path, "/")));
  for (const std::size_t file : std::ranges::subrange(first, last) | std::views::values) {
    const std::size_t shared = shared_end(path, files_[file]);
    if (shared > most) best.clear();
    most = std::max(most, shared);
    if (shared == most) best.push_back(file);
  }
  if (best.size() != 1) return;
  logged.path = files_[best[0]];
  logged.is_in_source = true;
}

}  // namespace unknot::locating
