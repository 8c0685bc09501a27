#include "naming/child/agent.h"

#include "naming/packet.h"

namespace lw::naming {
namespace {

FileId reading = kNoFile;

}  // namespace

void tell_agent(Note note) {
  if (note.kind == Note::Kind::answer) reading = kNoFile;
  note.file = reading;
  if (!send_packet(kChildSocket, encode(std::move(note)))) ::_exit(0);
}

void now_reading(FileId file) {
  if (std::exchange(reading, file) != file) tell_agent({.kind = Note::Kind::reading});
}

Fd ask_agent(Note::Kind need, std::string text, Grant* grant) {
  constexpr size_t kMaxPath = 4096;
  if (text.size() > kMaxPath) return {};
  tell_agent({.kind = need, .text = std::move(text)});
  Fd fd;
  auto reply = decode<Grant>(receive_packet(kChildSocket, &fd).value_or(""));
  if (!reply) ::_exit(0);
  if (grant) *grant = std::move(*reply);
  return fd;
}

}  // namespace lw::naming
