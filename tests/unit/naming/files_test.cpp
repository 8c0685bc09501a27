#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <random>

#include "subject.h"

namespace lw::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;

const Path kSource = kPrograms / "objects.c";

struct Packaging {
  const char* name;
  const char* compiler;
  const char* afterwards = "true";
};

void PrintTo(const Packaging& packaging, std::ostream* out) {
  *out << packaging.compiler;
}

constexpr Packaging kPackagings[] = {
    {"Dwarf4", "gcc -O2 -gdwarf-4"},
    {"Dwarf2", "gcc -O0 -gdwarf-2"},
    {"TypeUnits", "gcc -O2 -g -fdebug-types-section"},
    {"SplitDwarf", "gcc -O2 -g -gsplit-dwarf"},
    {"LinkTimeOptimized", "gcc -O2 -g -flto"},
    {"NoPlt", "gcc -O2 -g -fno-plt -fcf-protection"},
    {"ForSize", "clang-22 -Os -gdwarf-4 -fno-omit-frame-pointer"},
    {"AsDebianDoes", "gcc -O2 -g -flto",
     "cp lib.so other.so && dwz -m common -M $PWD/common lib.so other.so && "
     "objcopy --compress-debug-sections common && mkdir .debug && "
     "objcopy --only-keep-debug --compress-debug-sections lib.so .debug/lib.debug && "
     "objcopy --strip-all --add-gnu-debuglink=.debug/lib.debug lib.so"},
    {"LinkedByChecksum", "gcc -O2 -g -Wl,--build-id=none",
     "objcopy --only-keep-debug lib.so lib.debug && "
     "objcopy --strip-all --add-gnu-debuglink=lib.debug lib.so"},
};

class EachPackaging : public OnX86<Packaging> {};
INSTANTIATE_TEST_SUITE_P(, EachPackaging, testing::ValuesIn(kPackagings),
                         [](const auto& info) { return info.param.name; });

TEST_P(EachPackaging, GivesTheSameNames) {
  const Scratch scratch;
  const Path library = scratch.compile(GetParam().compiler, kSource);
  scratch.run(GetParam().afterwards);
  expect_marked_names(library, kSource);
  EXPECT_EQ(Namer({}).ask(about_global(library, "origin", 16, 4)).get().data.text,
            "origin.own.errors");
}

class Files : public testing::Test {
 protected:
  // The write to Stats.requests in direct().
  Question first_write() { return without_stack(writes_of(library).front()); }
  Names ask(const Question& question) { return namer.ask(question).get(); }

  Scratch scratch;
  Path library = scratch.compile("gcc -O2 -g", kSource);
  Namer namer{{}};
};

TEST_F(Files, NamesGlobalsDownToTheElement) {
  const DataName element = ask(about_global(library, "matrix", (2 * 5 + 3) * 4, 4)).data;
  EXPECT_EQ(element.text, "matrix[2][3]");
  EXPECT_EQ(element.enclosures.back().size, 4);
  const DataName lock = ask(about_global(library, "origin", 48 + 8, 4)).data;
  EXPECT_EQ(lock.text, "origin.lock");
  EXPECT_EQ(lock.variable, "origin");
  EXPECT_EQ(lock.type, "Server");
  EXPECT_EQ(lock.file, kSource);
  EXPECT_TRUE(lock.lock);
}

TEST_F(Files, FallsBackToSymbolsAndSaysWhatWouldHelp) {
  scratch.run("strip lib.so");
  const Names code = ask(first_write());
  EXPECT_EQ(code.site, (Frame{"direct", "", 0, "lib.so"}));
  EXPECT_EQ(code.data.text, "");
  EXPECT_THAT(code.hints, Contains(HasSubstr("-g")));
  EXPECT_EQ(ask(about_global(library, "origin", 16, 4)).data.text, "origin+0x10");
}

TEST_F(Files, SaysThatLineTablesHaveNoTypes) {
  const Scratch other;
  const Names names = ask(writes_of(other.compile("gcc -O2 -g1", kSource)).front());
  EXPECT_EQ(names.site.file, kSource);
  EXPECT_EQ(names.data.text, "");
  EXPECT_THAT(names.hints, Contains(HasSubstr("no types")));
}

TEST_F(Files, IgnoresTheDebugFileOfAnotherBuild) {
  scratch.run("gcc -O0 -g -fPIC -shared -o lib.debug " + kSource.string() +
              " && objcopy --strip-all --add-gnu-debuglink=lib.debug lib.so");
  EXPECT_EQ(ask(first_write()).site, (Frame{"direct", "", 0, "lib.so"}));
}

TEST_F(Files, IsNotHeldByAFifoInPlaceOfADebugFile) {
  scratch.run(
      "cp lib.so lib.debug && objcopy --strip-all --add-gnu-debuglink=lib.debug lib.so && "
      "rm lib.debug && mkfifo lib.debug");
  EXPECT_EQ(ask(first_write()).site.function, "direct");
}

TEST_F(Files, UsesDebuginfodOnlyWhenItIsConfigured) {
  scratch.run(
      "id=$(readelf -n lib.so | awk '/Build ID/ {print $3}') && "
      "mkdir -p server/buildid/$id && cp lib.so server/buildid/$id/debuginfo && strip lib.so");
  const Question question = first_write();
  ::setenv("DEBUGINFOD_CACHE_PATH", (scratch / "cache").c_str(), 1);
  EXPECT_EQ(ask(question).data.text, "");
  EXPECT_FALSE(std::filesystem::exists(scratch / "cache"));

  ::setenv("DEBUGINFOD_URLS", ("file://" + (scratch / "server").string()).c_str(), 1);
  EXPECT_EQ(Namer({}).ask(question).get().data.text, "Stats.requests");
  ::unsetenv("DEBUGINFOD_URLS");
}

TEST_F(Files, ReadsADeletedLibraryThroughItsMapping) {
  if (::geteuid() != 0) GTEST_SKIP() << "/proc/PID/map_files needs root";
  const Question question = first_write();
  scratch.run("rm lib.so");
  EXPECT_EQ(ask(question).data.text, "Stats.requests");
}

TEST_F(Files, NamesAnExitedProcessOnlyFromTheVeryFile) {
  Question question = first_write();
  question.pid = ::fork();
  if (question.pid == 0) ::_exit(0);
  ::waitpid(question.pid, nullptr, 0);
  EXPECT_EQ(ask(question).data.text, "Stats.requests");

  scratch.run("cp lib.so new.so && mv new.so lib.so");
  const Names replaced = Namer({}).ask(question).get();
  EXPECT_EQ(replaced.site.function, "");
  EXPECT_THAT(replaced.hints, Contains(HasSubstr("replaced")));

  // The first namer still has the file.
  ++question.size;
  EXPECT_EQ(ask(question).data.text, "Stats.requests");
}

TEST_F(Files, SurvivesCorruptFiles) {
  const Question good = first_write();
  const std::string bytes = contents_of(library);
  std::mt19937 random(1 + GTEST_FLAG_GET(random_seed));
  int named = 0;
  constexpr int kRounds = 150;
  for (int round = 0; round < kRounds; ++round) {
    std::string corrupt = bytes;
    for (int flips = 1 << (round % 10); flips > 0; --flips) {
      corrupt[random() % corrupt.size()] = static_cast<char>(random());
    }
    if (round % 25 == 24) corrupt.resize(random() % corrupt.size());
    const std::string name = "corrupt" + std::to_string(round);
    scratch.write(name, corrupt);
    Question question = good;
    question.code.file = file_at(scratch / name);
    named += ask(question).data.text == "Stats.requests";
  }
  EXPECT_GT(named, 0);
  EXPECT_LT(named, kRounds);
  EXPECT_EQ(ask(good).data.text, "Stats.requests");
  EXPECT_THAT(ask(good).hints, IsEmpty());
}

}  // namespace
}  // namespace lw::test
