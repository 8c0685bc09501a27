#include "subject.h"

#include <absl/strings/str_split.h>
#include <dlfcn.h>
#include <gmock/gmock.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <ucontext.h>

#include <cinttypes>
#include <csignal>
#include <cstring>
#include <fstream>
#include <map>
#include <set>
#include <sstream>

namespace lw::test {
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

void* symbol_in(const Path& library, const char* name) {
  void* handle = ::dlopen(library.c_str(), RTLD_NOW);
  void* symbol = handle ? ::dlsym(handle, name) : nullptr;
  if (!symbol) throw std::runtime_error(::dlerror());
  return symbol;
}

struct Mark {
  bool needs_stack = false;
  std::vector<std::string> names;
  bool seen = false;
};

std::map<unsigned, Mark> marks_in(const Path& source) {
  std::map<unsigned, Mark> marks;
  std::ifstream file(source);
  unsigned number = 1;
  for (std::string line; std::getline(file, line); ++number) {
    const size_t at = std::min(line.find("//= "), line.find("//~ "));
    if (at == std::string::npos) continue;
    marks[number] = {line[at + 2] == '~', absl::StrSplit(line.substr(at + 4), " | ")};
  }
  return marks;
}

}  // namespace

Scratch::Scratch() {
  std::string name = std::filesystem::temp_directory_path() / "linewatch-naming-XXXXXX";
  path_ = ::mkdtemp(name.data());
}

Scratch::~Scratch() {
  std::filesystem::remove_all(path_);
}

void Scratch::run(const std::string& command) const {
  if (std::system(("cd " + path_.string() + " && " + command).c_str()) != 0) {
    throw std::runtime_error("failed: " + command);
  }
}

Path Scratch::compile(const std::string& compiler, const Path& source) const {
  run(compiler + " -fPIC -shared -o lib.so " + source.string());
  return path_ / "lib.so";
}

void Scratch::write(const std::string& name, const std::string& bytes) const {
  std::ofstream(path_ / name) << bytes;
}

std::string contents_of(const Path& file) {
  return (std::stringstream() << std::ifstream(file).rdbuf()).str();
}

FileRef file_at(const Path& path) {
  struct stat status{};
  ::stat(path.c_str(), &status);
  return std::make_shared<File>(File{path, status.st_dev, status.st_ino});
}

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

Question about_global(const Path& library, const char* symbol, size_t offset, unsigned size) {
  const auto address = reinterpret_cast<uint64_t>(symbol_in(library, symbol)) + offset;
  Dl_info about{};
  ::dladdr(reinterpret_cast<void*>(address), &about);
  const FileRef file = file_at(library);
  return {.pid = ::getpid(),
          .code = {file},
          .data = {Region::image, file, address - reinterpret_cast<uint64_t>(about.dli_fbase)},
          .address = address,
          .size = size};
}

Question without_stack(Question question) {
  question.stack.reset();
  return question;
}

void expect_marked_names(const Path& library, const Path& source, const std::string& excused) {
  std::map<unsigned, Mark> marks = marks_in(source);
  ASSERT_FALSE(marks.empty());
  Namer namer({});
  const auto shown = [](const Names& names) {
    return names.data.text.empty() ? "-" : names.data.text;
  };
  for (const Question& question : writes_of(library)) {
    const Names full = namer.ask(question).get();
    const Names alone = namer.ask(without_stack(question)).get();
    std::vector<Frame> frames = full.callers;
    frames.insert(frames.begin(), full.site);
    const auto marked = std::ranges::find_if(frames, [&](const Frame& frame) {
      return Path(frame.file).filename() == source.filename() && marks.contains(frame.line);
    });
    if (marked == frames.end()) {
      ADD_FAILURE() << "a write at " << full.site.file << ":" << full.site.line << " has no mark";
      continue;
    }
    SCOPED_TRACE(source.filename().string() + ":" + std::to_string(marked->line));
    Mark& mark = marks[marked->line];
    mark.seen = true;
    std::vector<std::string> right = mark.names;
    if (right.front() == excused) right.emplace_back("-");
    if (mark.needs_stack && right.front() != excused) {
      EXPECT_EQ(shown(full), right.front());
      right.emplace_back("-");
    } else {
      EXPECT_THAT(right, testing::Contains(shown(full))) << "with a stack";
    }
    EXPECT_THAT(right, testing::Contains(shown(alone))) << "without a stack";
  }
  for (const auto& [line, mark] : marks) EXPECT_TRUE(mark.seen) << "no write at line " << line;
}

}  // namespace lw::test

int main(int argc, char** argv) {
  lw::become_naming_child_if_asked(argc, argv);
  ::unsetenv("DEBUGINFOD_URLS");
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
