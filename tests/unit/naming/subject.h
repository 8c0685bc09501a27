#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <vector>

#include "naming/namer.h"
#include "sys/machine.h"

// Real programs to ask about: libraries that the tests compile, load and run.
namespace lw::test {

using Path = std::filesystem::path;

inline const Path kPrograms = SOURCE_DIR "/tests/unit/naming/programs";

// Ends the test from anywhere.
[[noreturn]] void skip(const std::string& why);

// For the tests that trace writes.
template <typename Parameter>
class OnX86 : public testing::TestWithParam<Parameter> {
  void SetUp() override {
    if (!kIsX86) GTEST_SKIP() << "names from instructions are for x86-64";
  }
};

// A directory that goes with the object.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  Path operator/(const std::string& name) const { return path_ / name; }
  // Runs a shell command in it, and fails the test if that fails.
  void run(const std::string& command) const;
  // `compiler` has its flags. The output is lib.so.
  [[nodiscard]] Path compile(const std::string& compiler, const Path& source) const;
  void write(const std::string& name, const std::string& bytes) const;

 private:
  Path path_;
};

std::string contents_of(const Path& file);
FileRef file_at(const Path& path);

// Loads the library.
void* symbol_in(const Path& library, const char* name);

// Loads the library and calls `run(void* memory, void (*start)(void))`. Gives a question, with its
// stack, for each write to that memory after the call of `start`.
std::vector<Question> writes_of(const Path& library);

// About the byte at `offset` in a variable that the library exports.
Question about_global(const Path& library, const char* symbol, size_t offset, unsigned size);

Question without_stack(Question question);

// The writing lines of `source` end in the names that are right, with "-" for none:
//   //= A | B   with a stack or without
//   //~ A | B   A with a stack; without one also B, or none
// Expects those names, and a write from every such line. The `excused` name may be missing.
void expect_marked_names(const Path& library, const Path& source, const std::string& excused = {});

}  // namespace lw::test
