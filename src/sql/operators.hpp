#pragma once

// How each operator is spelled and how tightly it binds, for the parser and the printer alike.

#include <array>

#include "sql/tree.hpp"

namespace unknot::sql {

namespace precedence {
constexpr int lowest = 1;
constexpr int negation = 5;
constexpr int comparison = 6;
constexpr int predicate = 7;
constexpr int arithmetic = 8;
constexpr int unary = 14;
constexpr int atom = 16;
}  // namespace precedence

struct Spelling {
  Operator op;
  std::string_view text;
  int precedence;
  bool prefix = false;
};

/// The first spelling of an operator is the one that is printed.
inline constexpr auto spellings = std::to_array<Spelling>({
    {Operator::assign, ":=", precedence::lowest},
    {Operator::or_, "OR", 2},
    {Operator::or_, "||", 2},
    {Operator::xor_, "XOR", 3},
    {Operator::and_, "AND", 4},
    {Operator::and_, "&&", 4},
    {Operator::not_, "NOT", precedence::negation, true},
    {Operator::equal, "=", precedence::comparison},
    {Operator::null_safe_equal, "<=>", precedence::comparison},
    {Operator::not_equal, "<>", precedence::comparison},
    {Operator::not_equal, "!=", precedence::comparison},
    {Operator::less, "<", precedence::comparison},
    {Operator::less_or_equal, "<=", precedence::comparison},
    {Operator::greater, ">", precedence::comparison},
    {Operator::greater_or_equal, ">=", precedence::comparison},
    {Operator::is, "IS", precedence::comparison},
    {Operator::in, "IN", precedence::predicate},
    {Operator::between, "BETWEEN", precedence::predicate},
    {Operator::like, "LIKE", precedence::predicate},
    {Operator::regexp, "REGEXP", precedence::predicate},
    {Operator::regexp, "RLIKE", precedence::predicate},
    {Operator::sounds_like, "SOUNDS", precedence::predicate},
    {Operator::member_of, "MEMBER", precedence::predicate},
    {Operator::bit_or, "|", precedence::arithmetic},
    {Operator::bit_and, "&", 9},
    {Operator::shift_left, "<<", 10},
    {Operator::shift_right, ">>", 10},
    {Operator::plus, "+", 11},
    {Operator::minus, "-", 11},
    {Operator::times, "*", 12},
    {Operator::divide, "/", 12},
    {Operator::div, "DIV", 12},
    {Operator::modulo, "%", 12},
    {Operator::modulo, "MOD", 12},
    {Operator::bit_xor, "^", 13},
    {Operator::negate, "-", precedence::unary, true},
    {Operator::bit_not, "~", precedence::unary, true},
    {Operator::not_, "!", precedence::unary, true},
    {Operator::binary, "BINARY", precedence::unary, true},
    {Operator::collate, "COLLATE", 15},
    {Operator::json_extract, "->", 15},
    {Operator::json_unquote, "->>", 15},
});

inline const Spelling& spelling_of(Operator op) {
  return *std::ranges::find(spellings, op, &Spelling::op);
}

}  // namespace unknot::sql
