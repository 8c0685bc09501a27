// Catches a library's writes as a watchpoint would.
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <ucontext.h>

#include <cinttypes>
#include <csignal>
#include <cstring>
#include <fstream>

#include "subject.h"

namespace lw::test {
#if defined(__x86_64__)
namespace {

constexpr size_t kMemorySize = 1 << 20;
constexpr greg_t kSingleStep = 0x100;

struct Write {
  uint64_t instruction = 0;
  uint64_t address = 0;
  std::array<uint64_t, 17> registers{};
  std::array<uint8_t, 4096> stack{};
};

// The memory is read-only. A write faults, is stepped over, and leaves what a watchpoint would.
void* memory = nullptr;
std::vector<Write> writes;

void protect() {
  ::mprotect(memory, kMemorySize, PROT_READ);
}

void before_write(int /*signal*/, siginfo_t* info, void* context) {
  greg_t* registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  const auto address = reinterpret_cast<uint64_t>(info->si_addr);
  if (address - reinterpret_cast<uint64_t>(memory) >= kMemorySize ||
      writes.size() == writes.capacity()) {
    std::abort();
  }
  writes.push_back({static_cast<uint64_t>(registers[REG_RIP]), address});
  ::mprotect(memory, kMemorySize, PROT_READ | PROT_WRITE);
  registers[REG_EFL] |= kSingleStep;
}

void after_write(int /*signal*/, siginfo_t* /*info*/, void* context) {
  constexpr std::array kOrder = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                 REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                 REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
  greg_t* registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  Write& write = writes.back();
  for (size_t i = 0; i < kOrder.size(); ++i) write.registers[i] = registers[kOrder[i]];
  std::memcpy(write.stack.data(), reinterpret_cast<void*>(registers[REG_RSP]), write.stack.size());
  registers[REG_EFL] &= ~kSingleStep;
  protect();
}

void handle(int signal, void (*handler)(int, siginfo_t*, void*)) {
  struct sigaction action{};
  action.sa_sigaction = handler;
  action.sa_flags = handler ? SA_SIGINFO : 0;
  ::sigaction(signal, &action, nullptr);
}

std::vector<Mapping> own_code() {
  std::vector<Mapping> code;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    Mapping mapping{.executable = true};
    unsigned major = 0;
    unsigned minor = 0;
    uint64_t inode = 0;
    if (std::sscanf(line.c_str(), "%" SCNx64 "-%" SCNx64 " r-xp %" SCNx64 " %x:%x %" SCNu64,
                    &mapping.start, &mapping.end, &mapping.offset, &major, &minor, &inode) == 6 &&
        inode != 0) {
      mapping.file =
          std::make_shared<File>(File{line.substr(line.find('/')), makedev(major, minor), inode});
      code.push_back(mapping);
    }
  }
  return code;
}

}  // namespace

std::vector<Question> writes_of(const Path& library) {
  const auto run = reinterpret_cast<void (*)(void*, void (*)())>(symbol_in(library, "run"));
  memory = ::mmap(nullptr, kMemorySize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  writes.clear();
  writes.reserve(2048);
  handle(SIGSEGV, before_write);
  handle(SIGTRAP, after_write);
  run(memory, protect);
  handle(SIGSEGV, nullptr);
  handle(SIGTRAP, nullptr);
  ::munmap(memory, kMemorySize);

  const std::vector<Mapping> code = own_code();
  std::vector<Question> questions;
  for (const Write& write : writes) {
    const Mapping& in = *std::ranges::find_if(code, [&](const Mapping& mapping) {
      return mapping.start <= write.instruction && write.instruction < mapping.end;
    });
    questions.push_back(
        {.pid = ::getpid(),
         .code = {in.file, write.instruction - in.start + in.offset},
         .data = {Region::heap, nullptr, write.address},
         .address = write.address,
         .stack = Stack{write.registers, {write.stack.begin(), write.stack.end()}, code}});
  }
  return questions;
}
#else
std::vector<Question> writes_of(const Path& /*library*/) {
  skip("watchpoints, and names from instructions, are for x86-64");
}
#endif

}  // namespace lw::test
