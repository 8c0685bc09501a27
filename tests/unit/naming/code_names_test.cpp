#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <fstream>

#include "naming/child/spelling.h"
#include "subject.h"

namespace lw::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

std::vector<Names> names_of_writes(const std::string& compiler, const Path& source) {
  const Scratch scratch;
  Namer namer({});
  std::vector<Names> all;
  for (const Question& write : writes_of(scratch.compile(compiler, source))) {
    all.push_back(namer.ask(write).get());
  }
  return all;
}

TEST(CodeNames, LookPastInlinedLibraryCodeAndOutOfLockFunctions) {
  const Path source = kPrograms / "classes.cpp";
  const std::vector<Names> all = names_of_writes("g++ -O2 -g", source);
  const auto of = [&](const std::string& data) {
    const auto found = std::ranges::find(all, data, [](const Names& n) { return n.data.text; });
    return found == all.end() ? Names() : *found;
  };
  const Names atomic = of("Stats.hits");
  EXPECT_EQ(atomic.site.function, "shop::atomics");
  EXPECT_EQ(atomic.site.file, source);
  EXPECT_EQ(atomic.language, "c++");
  EXPECT_EQ(of("Ring<char, 8>.head").site.function, "shop::Ring<char, 8>::push");
  EXPECT_EQ(of("Store.totals[]").data.enclosures.at(0).array, "Store.totals");
  EXPECT_EQ(of("Traffic.out.value").data.field, "out");
  EXPECT_EQ(of("total").site.function, "shop::lambdas::{lambda}");

  const Names mutex = of("Store.mutex");
  EXPECT_TRUE(mutex.data.lock);
  EXPECT_EQ(mutex.site.function, "pthread_mutex_lock");
  EXPECT_EQ(mutex.site.module, "libc.so.6");
  ASSERT_GE(mutex.callers.size(), 2);
  EXPECT_EQ(mutex.callers[0].function, "shop::locks");
  EXPECT_EQ(mutex.callers[1].function, "run");
}

TEST(CodeNames, TakeTheNameOfTheWrapperInAStrippedCLibrary) {
  const Scratch scratch;
  scratch.write("libc.c", R"(
    static __attribute__((noipa)) void body(long* word, int value) { *word = value; }
    void unlock(long* word) { body(word, 1); }
    void run(long* memory, void (*start)(void)) { start(); unlock(memory); })");
  scratch.run("gcc -O2 -s -fPIC -shared -o libc.so.0 libc.c");
  const Question write = without_stack(writes_of(scratch / "libc.so.0").front());
  EXPECT_EQ(Namer({}).ask(write).get().site.function, "unlock");
}

TEST(CodeNames, AreDemangled) {
  EXPECT_EQ(naming::demangled("_ZN4shop4RingIcLi8EE4pushEc.constprop.0"),
            "shop::Ring<char, 8>::push");
  EXPECT_EQ(naming::demangled("_ZN4pool5Queue4take17h0123456789abcdefE"), "pool::Queue::take");
  EXPECT_EQ(naming::demangled("_RNvCs1234_4pool4take"), "pool::take");
  EXPECT_EQ(naming::demangled("_Znot a symbol"), "_Znot a symbol");
}

TEST(CodeNames, AreSpelledAlikeWhateverTheCompilerAdded) {
  const std::pair<const char*, const char*> symbols[] = {
      {"_ZZN3app3vecEvENKUliE_clEi", "app::vec::{lambda}"},
      {"_ZZN3app3vecEvENK3$_0clEi", "app::vec::{lambda}"},
      {"_ZZ4mainENUlPvE_4_FUNES_", "main::{lambda}"},
      {"_Z5spawnIZ4mainEUlvE_EvT_", "spawn<...>"},
      {"_ZN12_GLOBAL__N_14Pool4nameB5cxx11Ev", "Pool::name"},
      {"_ZThn8_N4Item5touchEv", "Item::touch"},
      {"_ZNK3KeyltERKS_", "Key::operator<"},
      {"_ZN3JobclEv", "Job::operator()"},
      {"_Z5solvePd._omp_fn.0", "solve"},
      {"main.omp_outlined_debug__", "main"},
      {".omp_outlined..7", "{omp region}"},
      {"main.(*Pool).lend", "main.(*Pool).lend"},
  };
  for (const auto& [symbol, name] : symbols) EXPECT_EQ(naming::function_of_symbol(symbol), name);
}

class Jit : public testing::Test {
 protected:
  ~Jit() override { std::filesystem::remove(map); }
  Names ask(uint64_t address) {
    return namer.ask({.pid = ::getpid(), .code = {{}, address}}).get();
  }

  const Path map = fmt::format("/tmp/perf-{}.map", ::getpid());
  Namer namer{{}};
};

TEST_F(Jit, IsNamedOnceItsMapIsThere) {
  EXPECT_THAT(ask(0x1010).hints, Contains(HasSubstr("perf-PID.map")));
  std::ofstream(map) << "1000 100 old\r\nnonsense\n0x1000 0x20 long a.Queue.take(int, long)\r\n"
                     << "2000 10 \x1b[2Jred\n";
  const Names java = ask(0x1010);
  EXPECT_EQ(java.site, (Frame{"a.Queue.take", "", 0, "[jit]"}));
  EXPECT_EQ(java.language, "java");
  EXPECT_EQ(ask(0x1020).site.function, "old");
  EXPECT_EQ(ask(0x1100).site.function, "");
  EXPECT_EQ(ask(0x2000).site.function, "?[2Jred");
}

TEST_F(Jit, RefusesAFifoAndALink) {
  ASSERT_EQ(::mkfifo(map.c_str(), 0600), 0);
  EXPECT_THAT(ask(0x1000).hints, Contains(HasSubstr("not a regular file")));
  std::filesystem::remove(map);
  const Scratch scratch;
  scratch.write("secret", "1000 10 secret\n");
  std::filesystem::create_symlink(scratch / "secret", map);
  EXPECT_EQ(ask(0x1000).site.function, "");
}

Names ask_kernel(const std::string& kallsyms, uint64_t code, uint64_t data) {
  const Scratch proc;
  proc.write("kallsyms", kallsyms);
  return Namer({.proc = proc / ""})
      .ask({.code = {{}, code}, .data = {Region::kernel, {}, data}})
      .get();
}

TEST(Kernel, IsNamedFromKallsyms) {
  const std::string kallsyms =
      "ffffffff81000000 T _stext\nffffffff81000100 T futex_wake\nffffffff81000200 t other\n"
      "ffffffff82000000 D jiffies\nffffffff82000040 D __bss_start\nffffffffc0000000 t "
      "probe\t[mod]\n";
  const Names names = ask_kernel(kallsyms, 0xffffffff81000110, 0xffffffff82000008);
  EXPECT_EQ(names.site, (Frame{"futex_wake", "", 0, "[kernel]"}));
  EXPECT_EQ(names.data.text, "jiffies+0x8");
  const Names module = ask_kernel(kallsyms, 0xffffffffc0000010, 0xffff888000000000);
  EXPECT_EQ(module.site.function, "probe");
  EXPECT_EQ(module.data.text, "");
}

TEST(Kernel, SaysWhenItHidesItsAddresses) {
  const Names names = ask_kernel("0000000000000000 T futex_wake\n", 0xffffffff81000110, 0);
  EXPECT_EQ(names.site.function, "");
  EXPECT_THAT(names.hints, Contains(HasSubstr("CAP_SYSLOG")));
}

}  // namespace
}  // namespace lw::test
