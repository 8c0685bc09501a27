#include "naming/child/vocabulary.h"

#include <algorithm>
#include <cctype>
#include <span>
#include <string>
#include <utility>

namespace lw::naming {
namespace {

using Words = std::span<const std::string_view>;

// A C++ program may well have a namespace `core` of its own, so each language has its list.
constexpr std::string_view kCppLibraries[] = {
    "std::",      "__gnu_cxx::",    "__cxxabiv1::",    "boost::",       "absl::",       "__gthread",
    "__pthread_", "pthread_mutex_", "pthread_rwlock_", "pthread_spin_", "pthread_cond_"};
constexpr std::string_view kRustLibraries[] = {"std::",
                                               "core::",
                                               "alloc::",
                                               "__rust",
                                               "lock_api::",
                                               "parking_lot::",
                                               "parking_lot_core::",
                                               "crossbeam_utils::",
                                               "once_cell::",
                                               "lazy_static::",
                                               "hashbrown::"};
constexpr std::string_view kGoLibraries[] = {"sync.",    "sync/atomic.", "runtime.",
                                             "runtime/", "internal/",    "go.uber.org/atomic."};

// In a static program, what starts threads and runs OpenMP regions.
constexpr std::string_view kRuntimeFunctions[] = {"start_thread",
                                                  "clone",
                                                  "clone3",
                                                  "execute_native_thread_routine",
                                                  "gomp_thread_start",
                                                  "GOMP_parallel",
                                                  "GOMP_parallel_sections",
                                                  "GOMP_task"};

constexpr std::string_view kLibrarySources[] = {
    "/usr/include/", "/include/c++/",      "/lib/gcc/",           "/lib/clang/",
    "/sysdeps/",     "/library/core/src/", "/library/alloc/src/", "/library/std/src/"};

constexpr std::string_view kLibraryBinaries[] = {"libc.so",   "libc-2.",   "libpthread", "ld-linux",
                                                 "ld-musl",   "libstdc++", "libc++",     "libgcc_s",
                                                 "libatomic", "libgomp",   "libomp",     "libstd-"};

constexpr std::string_view kLockWords[] = {"lock",     "unlock", "trylock", "mutex", "mtx",
                                           "spinlock", "rwlock", "lwlock",  "slock", "rwmutex",
                                           "futex",    "rdlock", "wrlock",  "rlock", "runlock"};

bool starts_with_any(std::string_view text, Words starts) {
  return std::ranges::any_of(starts, [&](auto start) { return text.starts_with(start); });
}

}  // namespace

bool is_library_name(std::string_view name, std::string_view language) {
  if (language == "go") return starts_with_any(name, kGoLibraries);
  if (language != "rust") return starts_with_any(name, kCppLibraries);
  // Rust writes a trait's method as "<core::cell::Cell<T> as Trait>::method".
  name.remove_prefix(std::min(name.size(), name.find_first_not_of('<')));
  return starts_with_any(name, kRustLibraries);
}

bool is_runtime_symbol(std::string_view name) {
  return name.starts_with('_') ||
         std::ranges::find(kRuntimeFunctions, name) != std::end(kRuntimeFunctions);
}

bool is_library_source(std::string_view path) {
  return std::ranges::any_of(kLibrarySources,
                             [&](auto part) { return path.find(part) != std::string_view::npos; });
}

bool is_library_binary(std::string_view base_name) {
  return starts_with_any(base_name, kLibraryBinaries);
}

bool sounds_like_lock(std::string_view name) {
  std::string word;
  const auto word_is_lock = [&] {
    return std::ranges::find(kLockWords, std::exchange(word, {})) != std::end(kLockWords);
  };
  int nesting = 0;
  bool after_lower = false;
  for (const unsigned char c : name) {
    nesting += (c == '<') - (c == '>');
    const bool letter = nesting == 0 && std::isalpha(c);
    if ((!letter || (after_lower && std::isupper(c))) && word_is_lock()) return true;
    if (letter) word += static_cast<char>(std::tolower(c));
    after_lower = std::islower(c);
  }
  return word_is_lock();
}

}  // namespace lw::naming
