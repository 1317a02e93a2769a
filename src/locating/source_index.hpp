#pragma once

// The statements and the files of the application's source.

#include <map>
#include <unordered_map>

#include "locating/snippets.hpp"
#include "model/app_log.hpp"

namespace unknot::locating {

class SourceIndex {
 public:
  /// Throws io::ReadError.
  explicit SourceIndex(const std::vector<std::string>& roots);

  /// Those that fit best. With a mapper's `id`, only those of that name, if any is.
  [[nodiscard]] std::vector<CodeLine> places_of(const Shape& shape, std::string_view id) const;

  /// Of a method such as `Order::ship`, in the files that are named after its class.
  [[nodiscard]] std::vector<CodeLine> definitions_of(std::string_view name) const;

  /// A log has the paths of the machine that ran the code. This gives the checkout's.
  void resolve(CodeLine& logged) const;

  /// As its build files suggest.
  [[nodiscard]] Framework framework() const { return framework_; }

 private:
  struct Entry {
    std::size_t file;
    Snippet snippet;
  };

  void add(const std::string& path);

  std::vector<std::string> files_;
  std::unordered_multimap<std::uint64_t, std::size_t> by_name_;
  std::map<std::uint32_t, std::vector<Entry>> by_verb_;
  std::string text_;  ///< Used again for each file.
  Framework framework_ = Framework::unknown;
};

}  // namespace unknot::locating
