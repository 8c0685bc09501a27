#include "subject.h"

#include <absl/strings/str_split.h>
#include <dlfcn.h>
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <fstream>
#include <map>
#include <set>
#include <sstream>

namespace lw::test {
namespace {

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

void skip(const std::string& why) {
  [&] { GTEST_SKIP() << why; }();
  // GoogleTest takes this for an end that has been reported.
  throw testing::AssertionException({testing::TestPartResult::kSkip, __FILE__, __LINE__, ""});
}

Scratch::Scratch() {
  std::string name = std::filesystem::temp_directory_path() / "linewatch-naming-XXXXXX";
  path_ = ::mkdtemp(name.data());
}

Scratch::~Scratch() {
  std::filesystem::remove_all(path_);
}

void Scratch::run(const std::string& command) const {
  const int status = std::system(("cd " + path_.string() + " && " + command).c_str());
  if (!kIsX86 && WEXITSTATUS(status) == 127) skip("the arm64 guest has only gcc: " + command);
  if (status != 0) throw std::runtime_error("failed: " + command);
}

Path Scratch::compile(const std::string& compiler, const Path& source) const {
  // Not every compiler asks for a build id by itself.
  const char* id = compiler.contains("build-id") ? "" : " -Wl,--build-id";
  run(compiler + id + " -fPIC -shared -o lib.so " + source.string());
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

void* symbol_in(const Path& library, const char* name) {
  void* handle = ::dlopen(library.c_str(), RTLD_NOW);
  void* symbol = handle ? ::dlsym(handle, name) : nullptr;
  if (!symbol) throw std::runtime_error(::dlerror());
  return symbol;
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

// The programs that the tests load keep what they allocate.
extern "C" const char* __lsan_default_suppressions() {
  return "leak:lib.so";
}

int main(int argc, char** argv) {
  lw::become_naming_child_if_asked(argc, argv);
  ::unsetenv("DEBUGINFOD_URLS");
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
