#include <fmt/core.h>
#include <gmock/gmock.h>

#include <random>

#include "subject.h"

namespace lw::test {
namespace {

class EachCompiler : public OnX86<const char*> {
 protected:
  Scratch scratch;
  const std::string compiler = std::string(GetParam()) + " -g";
};

INSTANTIATE_TEST_SUITE_P(, EachCompiler,
                         testing::Values("gcc -O0", "gcc -O2", "clang-22 -O0", "clang-22 -O2"));

TEST_P(EachCompiler, NamesFieldsInC) {
  const Path source = kPrograms / "objects.c";
  expect_marked_names(scratch.compile(compiler, source), source);
}

TEST_P(EachCompiler, NamesFieldsInCpp) {
  const Path source = kPrograms / "classes.cpp";
  expect_marked_names(scratch.compile(compiler + " -std=c++23", source), source);
}

// Random structs, and functions that reach a number in them through members, arrays and pointers.
// Every word of the memory points to its start, and the writes change nothing.
class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  std::string program() {
    std::string text = "#include <stddef.h>\nint zero;\n";
    for (size_t type = 0; type < kTypes; ++type) text += define(type);
    std::string calls;
    for (int index = 0; index < kFunctions; ++index) {
      const size_t root = below(kTypes);
      text += fmt::format("__attribute__((noinline)) void f{}(struct T{}* p, int i, size_t j) {{\n",
                          index, root);
      const bool loops = below(2) == 0;
      if (loops) text += "for (int end = i + 1; i < end; i++) {\n";
      for (int count = 0; count < 3; ++count) text += statement(root);
      text += loops ? "}}\n" : "}\n";
      calls += fmt::format("f{}(memory, 1, 1);\n", index);
    }
    return text +
           "void run(void* memory, void (*start)(void)) {\n"
           "for (size_t i = 0; i < (1 << 17); i++) ((void**)memory)[i] = memory;\n"
           "start();\n" +
           calls + "}\n";
  }

 private:
  static constexpr size_t kTypes = 6;
  static constexpr int kFunctions = 40;

  struct Member {
    std::optional<size_t> type;  // none for a number
    bool pointer = false;
    size_t length = 0;
  };

  size_t below(size_t limit) { return random_() % limit; }

  std::string define(size_t type) {
    constexpr std::array kNumbers = {"char", "short", "int", "long"};
    std::string text = fmt::format("struct T{} {{\n", type);
    std::vector<Member>& members = types_.emplace_back(2 + below(4));
    for (size_t index = 0; index < members.size(); ++index) {
      Member& member = members[index];
      if (type > 0 && below(3) != 0) member = {below(type), below(2) == 0};
      if (below(3) == 0) member.length = 3 + below(3);
      text +=
          fmt::format("{}{} m{}{};\n",
                      member.type ? fmt::format("struct T{}", *member.type) : kNumbers[below(4)],
                      member.pointer ? "*" : "", index,
                      member.length != 0 ? fmt::format("[{}]", member.length) : "");
    }
    return text + "};\n";
  }

  std::string statement(size_t root) {
    std::string place = "(*p)";
    std::string name = fmt::format("T{}", root);
    for (std::optional<size_t> type = root; type;) {
      const size_t index = below(types_[*type].size());
      const Member& member = types_[*type][index];
      std::string step = fmt::format(".m{}", index);
      const std::string subscript = std::array{"[i]", "[j]", "[0]", "[2]"}[below(4)];
      place += step + (member.length != 0 ? subscript : "");
      if (member.length != 0) step += std::isdigit(subscript[1]) ? subscript : "[]";
      name += step;
      type = member.type;
      if (!member.pointer) continue;
      place += "[0]";
      name = fmt::format("T{}", *type);
    }
    return fmt::format("__atomic_fetch_add(&{}, zero, __ATOMIC_RELAXED); //= {}\n", place, name);
  }

  std::mt19937 random_;
  std::vector<std::vector<Member>> types_;
};

TEST_P(EachCompiler, NamesFieldsOfRandomStructs) {
  const unsigned seed = 1 + GTEST_FLAG_GET(random_seed);
  scratch.write("random.c", Generator(seed).program());
  expect_marked_names(scratch.compile(compiler, "random.c"), scratch / "random.c");
}

TEST(OpenMp, NamesWhatARegionShares) {
  for (const std::string level : {"-O0", "-O2"}) {
    SCOPED_TRACE(level);
    const Scratch scratch;
    scratch.write("region.c", R"(
      int omp_get_thread_num(void);
      void run(long* tally, void (*start)(void)) {
        start();
        #pragma omp parallel num_threads(1)
        tally[omp_get_thread_num()] = 1;
      })");
    const Question write =
        writes_of(scratch.compile("gcc -g -fopenmp " + level, "region.c")).front();
    const Names names = Namer({}).ask(write).get();
    EXPECT_EQ(names.data.text, "tally[]");
    EXPECT_EQ(names.site.function, "run");
  }
}

TEST(Go, NamesGlobals) {
  const Scratch scratch;
  scratch.write("main.go", R"(package main
    var table [4]struct{ hits, misses int64 }
    func main() { table[1].hits++; println(&table) })");
  scratch.run(
      "GOCACHE=$PWD/cache GO111MODULE=off /usr/bin/go build -o main main.go && "
      "nm main | grep ' main.table$' > symbol");
  constexpr uint64_t kFirstPage = 0x400000;
  const uint64_t table = std::stoull(contents_of(scratch / "symbol"), nullptr, 16) - kFirstPage;
  const FileRef file = file_at(scratch / "main");
  const Question question{.code = {file}, .data = {Region::image, file, table + 40}, .size = 8};
  EXPECT_EQ(Namer({}).ask(question).get().data.text, "table[2].misses");
}

TEST(Rust, NamesFields) {
  const Path source = kPrograms / "structs.rs";
  for (const int level : {0, 2}) {
    SCOPED_TRACE(level);
    const Scratch scratch;
    scratch.run(fmt::format(
        "/usr/bin/rustc --edition 2021 -g -C opt-level={} --crate-type cdylib -o lib.so {}", level,
        source.string()));
    // Unoptimised, a vector's element lies too many calls away from the vector.
    expect_marked_names(scratch / "lib.so", source, level == 0 ? "Store.counts[]" : "");
  }
}

}  // namespace
}  // namespace lw::test
