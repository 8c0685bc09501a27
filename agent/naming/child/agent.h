#pragma once

#include <string>

#include "naming/wire.h"
#include "sys/fd.h"

// The child's side of the conversation.
namespace lw::naming {

void tell_agent(Note note);

// Says which file is being read, and so is to blame if the child dies.
void now_reading(FileId file);

// A file for the one being read; none if the agent refuses.
Fd ask_agent(Note::Kind need, std::string text = {}, Grant* grant = nullptr);

}  // namespace lw::naming
