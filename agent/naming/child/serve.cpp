#include "naming/child/serve.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <libelf.h>
#include <sys/resource.h>

#include "naming/child/agent.h"
#include "naming/child/answer.h"
#include "naming/child/confine.h"
#include "naming/packet.h"

namespace lw::naming {

void serve(int niceness) {
  ::setpriority(PRIO_PROCESS, 0, niceness);
  const Result<> confined = confine();
  tell_agent({.kind = Note::Kind::ready, .text = confined ? "" : confined.error().message});
  if (!confined) ::_exit(1);
  ::elf_version(EV_CURRENT);
  Answerer answerer;
  while (const auto request = decode<Request>(receive_packet(kChildSocket).value_or(""))) {
    // Nothing is ever unloaded. The agent puts the request to a new child.
    if (answerer.full()) break;
    Names names = answerer.answer(*request);
    tame(names);
    tell_agent({.kind = Note::Kind::answer, .names = std::move(names)});
  }
  ::_exit(0);
}

void download(const char* build_id) {
  if (!drop_capabilities()) ::_exit(1);
  // Linking it would put libcurl and its thirty libraries in the agent's memory too.
  void* library = ::dlopen(DEBUGINFOD_SONAME, RTLD_NOW);
  if (!library) ::_exit(1);
  const auto begin =
      reinterpret_cast<decltype(&debuginfod_begin)>(::dlsym(library, "debuginfod_begin"));
  const auto find = reinterpret_cast<decltype(&debuginfod_find_debuginfo)>(
      ::dlsym(library, "debuginfod_find_debuginfo"));
  if (debuginfod_client* client = begin()) {
    const int fd = find(client, reinterpret_cast<const unsigned char*>(build_id), 0, nullptr);
    if (fd >= 0) send_packet(kChildSocket, "found", fd);
  }
  ::_exit(0);
}

}  // namespace lw::naming
