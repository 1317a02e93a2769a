#include "locating/tags.hpp"

#include <map>

#include "sql/token.hpp"

namespace unknot::locating {
namespace {

using Tags = std::map<std::string, std::string>;

std::string unescaped(std::string_view value) {
  std::string result;
  for (std::size_t i = 0; i < value.size(); ++i) {
    const bool is_escaped =
        value[i] == '%' && i + 2 < value.size() && is_hex(value[i + 1]) && is_hex(value[i + 2]);
    result += is_escaped ? from_hex(value.substr(i + 1, 2)) : value.substr(i, 1);
    i += is_escaped ? 2 : 0;
  }
  return result;
}

/// `name='value'` or `name:value`, between commas.
void add_tags(std::string_view comment, Tags& tags) {
  for (const std::string_view tag : split(comment, ',')) {
    const std::size_t colon = tag.find_first_of("=:");
    if (colon == std::string_view::npos) continue;
    std::string_view value = trim(tag.substr(colon + 1));
    if (value.size() > 1 && value.starts_with('\'') && value.ends_with('\''))
      value = value.substr(1, value.size() - 2);
    tags.emplace(lowered(trim(tag.substr(0, colon))), unescaped(value));
  }
}

/// Rails has `admin/line_items` for Admin::LineItemsController.
std::string class_of(std::string_view controller) {
  if (controller != lowered(controller) || contains(controller, "."))
    return std::string(controller);
  std::string name;
  const std::string words = replace_all(controller, "/", "::_");
  for (const std::string_view word : split(words, '_'))
    name += word.empty() ? "" : raised(word.substr(0, 1)).append(word.substr(1));
  return name.ends_with("Controller") ? name : name + "Controller";
}

/// "app/models/order.rb:12:in `ship'". It has no path if the text is none.
CodeLine line_from(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, ':');
  const std::size_t line = parts.size() > 1 ? to_number<std::size_t>(parts[1]).value_or(0) : 0;
  if (parts.empty() || !contains(parts[0], ".") || contains(parts[0], " ")) return {};
  return {std::string(parts[0]), line};
}

/// `Class::method`, `com.shop.OrderDao.reserve`, or Hibernate's `update com.shop.Order`. Other
/// words may be anything, and anybody's.
std::string name_in(std::string_view comment) {
  const std::vector<std::string_view> words = split(comment, ' ');
  const bool is_hibernates =
      words.size() > 1 && words.size() < 5 &&
      has_name({"insert", "update", "delete", "load", "lock", "named"}, words[0]);
  const std::string_view name = is_hibernates ? words.back() : words.at(0);
  const bool is_a_name = std::ranges::all_of(name, [](char c) {
    return is_letter(c) || is_digit(c) || has(std::string_view("_.:#\\$"), c);
  });
  if (!is_a_name || name.empty() || !is_letter(name[0]) || name == lowered(name)) return "";
  if (is_hibernates)
    return contains(name, ".") ? concat({name.substr(name.rfind('.') + 1), " (", words[0], ")"})
                               : "";
  const bool is_a_method =
      contains(name, "::") || contains(name, "#") || (contains(name, ".") && words.size() == 1);
  return is_a_method ? std::string(name) : "";
}

CallSite site_from(Tags tags) {
  const auto first_of = [&](std::initializer_list<const char*> names) {
    const auto* name =
        std::ranges::find_if(names, [&](const char* own) { return !tags[own].empty(); });
    return name == names.end() ? std::string() : tags[*name];
  };
  const std::string controller = first_of({"namespaced_controller", "controller"});
  CallSite site{
      .name = controller.empty() || tags["action"].empty()
                  ? first_of({"job", "controller", "celery_task", "route", "function", "func"})
                  : concat({class_of(controller), "#", tags["action"]})};
  CodeLine line = line_from(first_of({"source_location", "file", "caller", "line"}));
  if (line.line == 0) line.line = to_number<std::size_t>(tags["line"]).value_or(0);
  if (!line.path.empty()) site.lines.push_back(std::move(line));
  return site;
}

}  // namespace

CallSite site_in_comments(std::string_view statement) {
  if (!contains(statement, "/*")) return {};
  Tags tags;
  std::string name;
  sql::Tokenizer tokenizer(statement);
  for (sql::Token token; tokenizer.next(token);) {
    // One that the server cut short may have half a name.
    if (token.kind != sql::TokenKind::comment || token.text.size() < 5 ||
        !token.text.ends_with("*/"))
      continue;
    const std::string_view comment = trim(token.text.substr(2, token.text.size() - 4));
    add_tags(comment, tags);
    if (name.empty() && !comment.empty()) name = name_in(comment);
  }
  CallSite site = site_from(std::move(tags));
  if (site.name.empty()) site.name = std::move(name);
  return site;
}

}  // namespace unknot::locating
