#pragma once

// The recursive-descent parser. Its rules are in expressions.cpp, queries.cpp, statements.cpp and
// bodies.cpp.

#include "sql/parser.hpp"
#include "sql/words.hpp"

namespace unknot::sql {

/// A fault is noted and ends the input, so every rule returns what it has, and nothing throws.
class Grammar {
 public:
  Grammar(std::string_view text, bool cut);

  Statement whole_statement();
  std::optional<Expression> whole_expression();
  Body body();

 private:
  using Keywords = std::initializer_list<std::string_view>;

  /// Counts a level of nesting for as long as it lives.
  class Level {
   public:
    explicit Level(Grammar& grammar) : grammar_(grammar), outer_(grammar.depth_) { deepen(); }
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;
    ~Level() { grammar_.depth_ = outer_; }

    void deepen();

   private:
    Grammar& grammar_;
    int outer_;
  };

  [[nodiscard]] bool at_end() const { return at_ >= tokens_.size(); }
  [[nodiscard]] const Token& peek(std::size_t ahead = 0) const;
  const Token& take();
  bool accept(std::string_view word);
  /// All of `words` in a row, or none.
  bool accept(Keywords words);
  bool accept_any(Keywords words);
  void expect(std::string_view word);
  void fail(std::string_view wanted);
  void skip_to_end_of_statement();

  [[nodiscard]] bool name_ahead() const;
  std::string name();
  /// After a point, even a keyword is one.
  std::string any_name();
  std::string alias();
  std::vector<std::string> names_in_parentheses();

  auto list(auto rule) {
    std::vector<decltype((this->*rule)())> items;
    do {
      items.push_back((this->*rule)());
    } while (accept(","));
    return items;
  }

  Expression expression() { return expression_from(1); }
  Expression expression_from(int least_precedence);
  Expression prefixed();
  Expression infix(Expression left, Operator op, int binding);
  Expression in_list(Expression left);
  Expression primary();
  Expression literal_value();
  Expression parenthesised();
  Expression subquery();
  Expression variable_name();
  Expression named();
  std::optional<Expression> special_form();
  Expression case_expression();
  Expression interval();
  Expression call(std::string function, std::string database);
  Expression argument();
  Expression type_name();
  Expression window();

  [[nodiscard]] bool query_ahead(std::size_t ahead = 0) const;
  Query query();
  void with_clause(Query& query);
  TableRef common_table();
  Query query_term();
  Query select();
  Query table_constructor();
  SelectItem select_item();
  SelectItem named_window();
  Ordering ordering();
  void into_clause(Query& query);
  void order_and_limit(Query& query);
  void locking_clauses(Query& query);
  std::vector<OptimizerHint> hints();
  std::vector<TableRef> table_list();
  std::optional<TableRef> joined_table();
  TableRef table_factor();
  TableRef table_function();
  TableRef table_name();
  void index_hints(TableRef& table);

  Statement statement();
  void skip_analyze();
  void insert(Statement& statement);
  std::vector<Expression> inserted_row();
  void update(Statement& statement);
  void remove(Statement& statement);
  void modifiers(Statement& statement);
  Assignment assignment();
  void call_statement(Statement& statement);
  bool create_table_select(Statement& statement);
  void command(Statement& statement);
  void set(Statement& statement);
  void setting(Statement& statement);
  void transaction_characteristics(Statement& statement);

  BodyStep body_step();
  std::vector<BodyStep> body_steps();
  BodyStep choice(const std::optional<Expression>& subject, std::string_view next_branch);
  BodyStep loop();
  BodyStep declaration();
  BodyStep handler();
  BodyStep plain_step();
  std::string plain_words(Keywords until);

  std::string_view text_;
  std::vector<Token> tokens_;
  std::vector<int> slots_;  ///< For each token, which literal it is.
  std::vector<std::pair<std::size_t, std::string_view>> hints_;  ///< By the token after each.
  std::size_t at_ = 0;
  int depth_ = 0;
  std::vector<std::string> common_tables_;  ///< Those in scope.
  bool cut_ = false;
  bool is_past_a_limit_ = false;
  std::string problem_;
};

}  // namespace unknot::sql
