#pragma once

// What an expression comes to, as far as that can be told without a server.

#include "sql/tree.hpp"

namespace unknot::sql {

/// Gives the value of a column or a variable; an unknown one if it has none.
using Lookup = std::function<Value(const Expression& name)>;

/// Looks a column up in `row`, which has to outlive it.
Lookup lookup_in(const Row& row);

/// An unknown value where it takes more than arithmetic, comparisons and logic.
Value evaluate(const Expression& expression, const Lookup& lookup = {});

/// The same for what an unknown value stands for.
Value evaluate(const Value& value, const Lookup& lookup);

/// One that stands for `expression`, and is shown as `text`.
Value unknown_value(Expression expression, std::string text);

/// A walk that goes on into what unknown values stand for.
void for_each_part(const Expression& expression,
                   const std::function<void(const Expression&)>& visit);

/// Whether a WHERE or an IF takes `condition` for true, which NULL is not. Nothing if unknown.
std::optional<bool> truth_of(const Expression& condition, const Lookup& lookup = {});

/// Whether `a op b` holds for two values that stand in `order`.
bool satisfies(std::weak_ordering order, Operator op);

}  // namespace unknot::sql
