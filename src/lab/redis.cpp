#include "lab/redis.hpp"

#include <fmt/core.h>
#include <hiredis/hiredis.h>

#include <vector>

#include "model/errors.hpp"
#include "model/scenario.hpp"

namespace unknot::lab {
namespace {

constexpr timeval timeout{5, 0};

redisContext* connect_to(const RedisAddress& address) {
  return address.socket.empty()
             ? redisConnectWithTimeout(address.host.c_str(), address.port, timeout)
             : redisConnectUnixWithTimeout(address.socket.c_str(), timeout);
}

}  // namespace

Redis::Redis(const RedisAddress& address, std::string prefix)
    : context_(connect_to(address), redisFree), prefix_(std::move(prefix)) {
  if (!context_ || context_->err != 0) {
    throw ServerError(fmt::format(
        "cannot connect to Redis at {}: {}",
        address.socket.empty() ? fmt::format("{}:{}", address.host, address.port) : address.socket,
        context_ ? static_cast<const char*>(context_->errstr) : "out of memory"));
  }
  redisSetTimeout(context_.get(), timeout);
  if (!address.password.empty())
    command({"AUTH", address.user.empty() ? "default" : address.user, address.password});
  if (address.database != 0) command({"SELECT", std::to_string(address.database)});
  command({"PING"});
}

bool Redis::exists(std::string_view key) {
  return command({"EXISTS", full(key)}).number != 0;
}

void Redis::set(std::string_view key, std::string_view value) {
  command({"SADD", register_key(), full(key)});
  command({"SET", full(key), value});
}

bool Redis::set_if_absent(std::string_view key, std::string_view value) {
  command({"SADD", register_key(), full(key)});
  return !command({"SET", full(key), value, "NX"}).nil;
}

bool Redis::take(std::string_view key, long long amount) {
  command({"SADD", register_key(), full(key)});
  return command({"EVAL", take_script, "1", full(key), std::to_string(amount)}).number != 0;
}

void Redis::remove(std::string_view key) {
  command({"DEL", full(key)});
}

void Redis::clear() {
  constexpr std::string_view script =
      "for _, key in ipairs(redis.call('SMEMBERS', KEYS[1])) do redis.call('DEL', key) end "
      "return redis.call('DEL', KEYS[1])";
  command({"EVAL", script, "1", register_key()});
}

Redis::Reply Redis::command(std::initializer_list<std::string_view> words) {
  std::vector<const char*> starts;
  std::vector<std::size_t> sizes;
  for (const std::string_view word : words) {
    starts.push_back(word.data());
    sizes.push_back(word.size());
  }
  const std::unique_ptr<redisReply, void (*)(void*)> reply(
      static_cast<redisReply*>(redisCommandArgv(context_.get(), static_cast<int>(words.size()),
                                                starts.data(), sizes.data())),
      freeReplyObject);
  if (!reply)
    throw ServerError(fmt::format("the connection to Redis was lost: {}",
                                  static_cast<const char*>(context_->errstr)));
  if (reply->type == REDIS_REPLY_ERROR)
    throw ServerError(fmt::format("Redis refused {}: {}", *words.begin(), reply->str));
  return {reply->type == REDIS_REPLY_NIL, reply->integer};
}

}  // namespace unknot::lab
