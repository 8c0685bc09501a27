#include "naming/child/vocabulary.h"

// Or libiberty declares a basename that clashes with glibc's.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include <algorithm>
#include <cctype>
#include <csetjmp>
#include <span>

#include "naming/wire.h"

namespace lw::naming {
namespace {

using Words = std::span<const std::string_view>;

constexpr std::string_view kLibraryNames[] = {
    // C and C++
    "std::", "__gnu_cxx::", "__cxxabiv1::", "boost::", "absl::", "__gthread", "pthread_",
    "__pthread_",
    // Rust
    "core::", "alloc::", "lock_api::", "parking_lot::", "parking_lot_core::", "crossbeam_utils::",
    "once_cell::", "lazy_static::", "hashbrown::",
    // Go
    "sync.", "sync/atomic.", "runtime.", "runtime/", "internal/", "go.uber.org/atomic."};

constexpr std::string_view kLibrarySources[] = {
    "/usr/include/",      "/include/c++/",       "/lib/gcc/",        "/lib/clang/",
    "/library/core/src/", "/library/alloc/src/", "/library/std/src/"};

constexpr std::string_view kLibraryBinaries[] = {"libc.so",   "libc-2.",   "libpthread", "ld-linux",
                                                 "ld-musl",   "libstdc++", "libc++",     "libgcc_s",
                                                 "libatomic", "libgomp",   "libomp",     "libstd-"};

constexpr std::string_view kLockWords[] = {"lock",     "unlock", "trylock", "mutex", "mtx",
                                           "spinlock", "rwlock", "lwlock",  "slock", "rwmutex",
                                           "futex",    "rdlock", "wrlock",  "rlock", "runlock"};

bool starts_with_any(std::string_view text, Words starts) {
  return std::ranges::any_of(starts, [&](auto start) { return text.starts_with(start); });
}

// Back-references let a short symbol expand to gigabytes, and only a jump stops the demanglers.
// These two keep their state on the stack.
struct Output {
  std::string text;
  std::jmp_buf full;
};

bool demangle_into(Output& output, const char* symbol) {
  const auto append = [](const char* part, size_t size, void* opaque) {
    auto& into = *static_cast<Output*>(opaque);
    into.text.append(part, size);
    if (into.text.size() > kMaxText) std::longjmp(into.full, 1);
  };
  if (setjmp(output.full) != 0) return true;
  // Rust's older symbols are valid C++ symbols too.
  if (::rust_demangle_callback(symbol, 0, append, &output) != 0) return true;
  output.text.clear();
  return ::cplus_demangle_v3_callback(symbol, 0, append, &output) != 0;
}

}  // namespace

std::string_view language_of_symbol(std::string_view symbol) {
  constexpr size_t kHashSize = 20;  // "17h", 16 digits and "E"
  if (symbol.starts_with("_R") && symbol.size() > 2 && std::isupper(symbol[2] & 0x7f))
    return "rust";
  if (!symbol.starts_with("_Z")) return {};
  symbol = symbol.substr(0, symbol.find(".llvm."));
  return symbol.size() > kHashSize && symbol.substr(symbol.size() - kHashSize).starts_with("17h")
             ? "rust"
             : "c++";
}

std::string demangled(std::string_view symbol) {
  std::string name(symbol.substr(0, 16 * kMaxText));
  // What compilers add to the copies and parts of a function.
  for (const char* suffix : {".llvm.", ".constprop.", ".isra.", ".part.", ".lto_priv."}) {
    name.resize(std::min(name.size(), name.find(suffix)));
  }
  if (name.ends_with(".cold")) name.resize(name.rfind('.'));
  Output output;
  const bool mangled = !language_of_symbol(name).empty() && demangle_into(output, name.c_str());
  return mangled ? output.text : name;
}

bool is_library_name(std::string_view name) {
  // Rust writes a trait's method as "<core::cell::Cell<T> as Trait>::method".
  name.remove_prefix(std::min(name.size(), name.find_first_not_of('<')));
  return starts_with_any(name, kLibraryNames);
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
