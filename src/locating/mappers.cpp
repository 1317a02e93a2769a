// The statements of a MyBatis mapper, with their dynamic parts.

#include <pugixml.hpp>

#include "locating/snippets.hpp"
#include "model/text.hpp"

namespace unknot::locating {
namespace {

/// To MyBatis #{x} is a value, and ${x} is more text.
std::string with_values(std::string_view text) {
  std::string result;
  for (std::size_t open = text.find("#{"); open != std::string_view::npos; open = text.find("#{")) {
    result.append(text.substr(0, open)).append(" ? ");
    text.remove_prefix(std::min(text.find('}', open), text.size() - 1) + 1);
  }
  return with_holes(result.append(text));
}

class MapperReader {
 public:
  MapperReader(pugi::xml_node mapper, Template& text) : mapper_(mapper), text_(text) {}

  void add_children(pugi::xml_node parent, bool optional) {
    // An <include> may include itself.
    constexpr int max_nodes = 2000;
    for (const pugi::xml_node node : parent.children()) {
      if (++nodes_ < max_nodes) add(node, optional);
    }
  }

 private:
  void add(pugi::xml_node node, bool optional) {
    const std::string_view tag = node.name();
    if (tag.empty()) return text_.add(with_values(node.value()), optional);
    if (tag == "selectKey") return;
    if (tag == "include") return add_fragment(node.attribute("refid").value(), optional);
    if (tag == "where" || tag == "set") text_.add(tag, true);
    text_.add(concat({node.attribute("prefix").value(), " ", node.attribute("open").value()}),
              true);
    add_children(node, optional || (tag != "where" && tag != "set" && tag != "trim"));
    if (tag == "foreach" && has_words(node)) text_.add_gap();
    text_.add(concat({node.attribute("suffix").value(), " ", node.attribute("close").value()}),
              true);
  }

  void add_fragment(std::string_view id, bool optional) {
    const pugi::xml_node fragment = mapper_.find_child_by_attribute(
        "sql", "id", std::string(id.substr(id.rfind('.') + 1)).c_str());
    fragment.empty() ? text_.add_gap() : add_children(fragment, optional);
  }

  static bool has_words(pugi::xml_node loop) {
    return !shape_of(
                with_values(concat({loop.child_value(), " ", loop.attribute("separator").value()})))
                .words.empty();
  }

  pugi::xml_node mapper_;
  Template& text_;
  int nodes_ = 0;
};

}  // namespace

std::vector<Snippet> snippets_in_mapper(std::string_view text) {
  std::vector<Snippet> all;
  pugi::xml_document document;
  // With the line ends as they are, a node's offset is one in `text`.
  if (!contains(text, "<mapper") ||
      !document.load_buffer(text.data(), text.size(), pugi::parse_default & ~pugi::parse_eol,
                            pugi::encoding_utf8))
    return all;
  const pugi::xml_node mapper = document.child("mapper");
  const std::string_view space = mapper.attribute("namespace").value();
  LineCounter lines(text);
  for (const pugi::xml_node node : mapper.children()) {
    if (!has_name({"select", "insert", "update", "delete", "replace"}, node.name())) continue;
    Snippet snippet{
        .line = lines.line_at(static_cast<std::size_t>(node.offset_debug())),
        .name = concat({space.substr(space.rfind('.') + 1), ".", node.attribute("id").value()})};
    MapperReader(mapper, snippet.text).add_children(node, false);
    if (snippet.text.is_worth_keeping()) all.push_back(std::move(snippet));
  }
  return all;
}

}  // namespace unknot::locating
