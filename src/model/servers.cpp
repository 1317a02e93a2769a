#include "model/servers.hpp"

namespace unknot {

std::string_view folder_of(std::string_view file) {
  return file.substr(0, file.rfind('/') + 1);
}

void Servers::add(const Snapshot& snapshot) {
  if (!snapshot.sessions().empty()) add(snapshot.sessions()[0].source.file, snapshot.view);
}

void Servers::add(const AppLog& log) {
  if (log.from_server && !log.events.empty() && log.events[0].kind != EventKind::thread_id)
    add(log.file, log.events[0].logger);
}

void Servers::add(std::string_view file, Output output) {
  const std::string_view folder = folder_of(file);
  if (folder.starts_with("/dev/")) return;  // A pipe's name says nothing.
  const std::string_view first = first_folders_.try_emplace(output, folder).first->second;
  if (first != folder) folders_.insert({first, folder});
}

Servers::Id Servers::of(std::string_view file) const {
  return folders_.contains(folder_of(file)) ? Id(folder_of(file)) : std::nullopt;
}

bool Servers::may_be_one(std::string_view file, std::string_view other) const {
  return !of(file) || !of(other) || of(file) == of(other);
}

}  // namespace unknot
