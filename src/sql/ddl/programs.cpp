#include "sql/ddl/programs.hpp"

#include "sql/ddl/columns.hpp"

namespace unknot::sql::ddl {
namespace {

/// Finds the end of a body by its blocks alone. A word opens or closes one only where a statement
/// may start, which tells IF from IF(), and END from a column of that name.
class BlockWalker {
 public:
  explicit BlockWalker(Tokens body) : cursor_(body) {
    const std::string_view label = cursor_.peek(1).is(":") ? cursor_.peek().text : "";
    do {
      step();
    } while (!cursor_.done() && depth_ > 0);
    if (!label.empty() && equal_ignoring_case(cursor_.peek().text, label)) cursor_.skip(1);
  }

  [[nodiscard]] Tokens rest() const { return cursor_.rest(); }
  [[nodiscard]] bool is_closed() const { return depth_ <= 0; }

 private:
  void step() {
    if (cursor_.peek(1).is(":")) cursor_.skip(2);
    if (cursor_.accept_any({"begin", "loop", "repeat"})) {
      cursor_.accept_all({"not", "atomic"});
      ++depth_;
    } else if (cursor_.accept_any({"if", "case", "while", "for"})) {
      ++depth_;
      skip_condition();
    } else if (cursor_.accept_any({"elseif", "when", "until"})) {
      skip_condition();
    } else if (cursor_.accept("end")) {
      cursor_.accept_any({"if", "case", "while", "for", "loop", "repeat"});
      --depth_;
    } else if (cursor_.peek().is("declare") && cursor_.peek(2).is("handler")) {
      skip_handler_heading();
    } else if (depth_ == 0 || !cursor_.accept_any({"else", ";"})) {
      skip_simple_statement();
    }
  }

  void skip_condition() {
    for (int cases = 0; !cursor_.done() && !cursor_.peek().is(";");) {
      if (cursor_.peek().is("end") && cursor_.peek(1).is("repeat")) return;
      const Token token = cursor_.take();
      if (token.is(".")) cursor_.skip(1);
      if (token.is("case")) ++cases;
      if (token.is("end") && cases > 0) --cases;
      if (token.is_any({"then", "do"}) && cases == 0) return;
    }
  }

  void skip_handler_heading() {
    cursor_.skip(4);  // DECLARE EXIT HANDLER FOR
    do {
      if (cursor_.accept_any({"sqlstate", "not"})) cursor_.accept("value");
      cursor_.skip(1);
    } while (cursor_.accept(","));
  }

  void skip_simple_statement() {
    if (!cursor_.peek().is(";")) cursor_.skip(1);
    while (!cursor_.done() && !cursor_.peek().is(";") &&
           (depth_ > 0 || !cursor_.peek().is("create"))) {
      if (cursor_.take().is_any({"show", "."})) cursor_.skip(1);
    }
  }

  TokenCursor cursor_;
  int depth_ = 0;
};

std::string type_as_written(TokenCursor& cursor) {
  const Tokens start = cursor.rest();
  read_type(cursor);
  return std::string(text_of(start.first(start.size() - cursor.rest().size())));
}

Routine::Parameter read_parameter(Tokens tokens) {
  TokenCursor cursor(tokens);
  Routine::Parameter parameter{.is_in = !cursor.peek().is("out"),
                               .is_out = cursor.peek().is_any({"out", "inout"})};
  cursor.accept_any({"in", "out", "inout"});
  parameter.name = cursor.name();
  parameter.type = text_of(cursor.rest());
  return parameter;
}

/// Returns whether they say DETERMINISTIC.
bool read_characteristics(TokenCursor& cursor) {
  bool deterministic = false;
  while (!cursor.peek(1).is(":")) {
    if (cursor.accept("deterministic")) {
      deterministic = true;
    } else if (cursor.accept_any({"not", "comment", "language", "contains", "no"})) {
      cursor.skip(1);
    } else if (cursor.accept_any({"reads", "modifies", "sql"})) {
      cursor.skip(2);
    } else {
      break;
    }
  }
  return deterministic;
}

/// Moves from the kind of a program to its body. False if it is no program.
bool skip_to_body(TokenCursor& cursor) {
  const Token kind = cursor.take();
  if (!kind.is_any({"trigger", "function", "procedure", "event"})) return false;
  cursor.if_not_exists();
  const Name name = cursor.name_in("");
  if (kind.is("trigger")) {
    read_trigger(cursor, name);
  } else if (kind.is("event")) {
    while (!cursor.accept("do")) {
      if (cursor.done() || cursor.take().is_any({";", "create"})) return false;
    }
  } else {
    read_routine(cursor, name, kind.is("function"));
  }
  return true;
}

}  // namespace

Modifiers read_modifiers(TokenCursor& cursor) {
  Modifiers modifiers;
  for (;;) {
    if (cursor.accept_all({"or", "replace"})) {
      modifiers.or_replace = true;
    } else if (cursor.accept("temporary")) {
      modifiers.temporary = true;
    } else if (cursor.accept("algorithm")) {
      modifiers.materialised = cursor.setting() == "temptable";
    } else if (cursor.accept("definer")) {
      cursor.setting();
      while (!cursor.done() && !cursor.peek().is_any({"sql", "view", "trigger", "function", ";",
                                                      "procedure", "event", "create"}))
        cursor.skip(1);
    } else if (cursor.accept_all({"sql", "security"})) {
      cursor.skip(1);
    } else if (!cursor.accept_any({"online", "offline", "ignore", "aggregate"})) {
      return modifiers;
    }
  }
}

std::optional<std::size_t> compound_length(Tokens tokens, bool has_delimiter) {
  TokenCursor cursor(tokens);
  const bool is_block = (cursor.peek().is("begin") && cursor.peek(1).is("not")) ||
                        (has_delimiter && cursor.peek().is("if"));
  if (!is_block) {
    if (!cursor.accept_any({"create", "alter"})) return std::nullopt;
    read_modifiers(cursor);
    try {
      if (!skip_to_body(cursor)) return std::nullopt;
    } catch (const Unclear&) {
      return std::nullopt;  // Whoever applies the statement meets that again, and warns.
    }
  }
  return tokens.size() - BlockWalker(cursor.rest()).rest().size();
}

bool is_whole_body(Tokens body) {
  return !body.empty() && BlockWalker(body).is_closed();
}

PlacedTrigger read_trigger(TokenCursor& cursor, const Name& name) {
  PlacedTrigger placed{.trigger = {.name = name.name, .before = cursor.accept("before")}};
  if (!placed.trigger.before) cursor.expect("after");
  if (!cursor.peek().is_any({"insert", "update", "delete"})) throw Unclear();
  placed.trigger.event = raised(cursor.take().text);
  cursor.expect("on");
  const Name table = cursor.name_in(name.schema);
  placed.trigger.schema = table.schema;
  placed.trigger.table = table.name;
  if (!cursor.accept_all({"for", "each", "row"})) throw Unclear();
  placed.precedes = cursor.peek().is("precedes");
  if (cursor.accept_any({"follows", "precedes"})) placed.neighbour = cursor.take().unquoted();
  return placed;
}

Routine read_routine(TokenCursor& cursor, const Name& name, bool is_function) {
  Routine routine{.schema = name.schema, .name = name.name};
  if (!cursor.peek().is("(")) throw Unclear();
  for (const Tokens parameter : split_top_level(cursor.parenthesis(), ","))
    routine.parameters.push_back(read_parameter(parameter));
  if (is_function) {
    cursor.expect("returns");
    routine.returns = type_as_written(cursor);
  }
  routine.deterministic = read_characteristics(cursor);
  return routine;
}

StoredView read_view(TokenCursor& cursor, const Name& name) {
  StoredView view{.schema = name.schema, .name = name.name};
  for (const Tokens column : split_top_level(cursor.parenthesis(), ","))
    view.columns.push_back(column[0].unquoted());
  cursor.expect("as");
  Tokens query = cursor.rest();
  if (query.size() > 4 && query.back().is("option") && query[query.size() - 2].is("check"))
    query = query.first(query.size() - (query[query.size() - 3].is("with") ? 3 : 4));
  if (query.empty()) throw Unclear();
  view.query = text_of(query);
  return view;
}

}  // namespace unknot::sql::ddl
