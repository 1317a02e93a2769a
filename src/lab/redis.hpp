#pragma once

#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>

#include "lab/address.hpp"

struct redisContext;  // NOLINT(readability-identifier-naming): hiredis names it.

namespace unknot::lab {

/// A Redis connection that can reach only the keys under its prefix. For one thread at a time.
/// Every call throws ServerError if Redis fails.
class Redis {
 public:
  Redis(const RedisAddress& address, std::string prefix);

  [[nodiscard]] bool exists(std::string_view key);
  void set(std::string_view key, std::string_view value);
  /// False if the key is set already.
  [[nodiscard]] bool set_if_absent(std::string_view key, std::string_view value);
  /// Takes `amount` from a counter in one Lua script; false if it has less.
  [[nodiscard]] bool take(std::string_view key, long long amount);
  void remove(std::string_view key);
  /// Removes every key that was set under the prefix, without scanning anyone else's.
  void clear();

 private:
  struct Reply {
    bool nil;
    long long number;
  };
  Reply command(std::initializer_list<std::string_view> words);
  [[nodiscard]] std::string full(std::string_view key) const { return prefix_ + std::string(key); }
  /// The set that lists our keys.
  [[nodiscard]] std::string register_key() const { return full("keys"); }

  std::unique_ptr<redisContext, void (*)(redisContext*)> context_;
  std::string prefix_;
};

}  // namespace unknot::lab
