#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// What naming finds out. An empty string or a zero line means unknown. Every string comes from a
// watched process and is untrusted.
namespace lw {

struct Frame {
  std::string function;  // demangled, without parameters
  std::string file;
  unsigned line = 0;
  std::string module;  // the base name of the binary, "[kernel]" or "[jit]"

  bool operator==(const Frame&) const = default;
};

// An array element or an object that holds some bytes.
struct Enclosure {
  // "counters.slots", or "Slot[]" for an array on the heap; empty for an object by itself.
  std::string array;
  std::string type;
  uint64_t size = 0;
  uint64_t offset = 0;  // of the bytes in it
};

struct DataName {
  // "Stats.errors" on the heap, "counters.slots[3].hits" for a variable; without debug
  // information "counters+0x18".
  std::string text;
  std::string field;     // the member or element that a fix would move: "errors", "slots[3]"
  std::string variable;  // the global or thread-local, if it is one
  std::string type;      // of the variable or heap object
  std::string file;      // where that type, or else the variable, is declared
  unsigned line = 0;
  bool thread_local_storage = false;
  bool lock = false;                  // the field is a mutex, a spinlock or the like
  std::vector<Enclosure> enclosures;  // those in which the offset is known, the outermost first
};

// Where one of a question's symbols lies, in the terms of DataPlace::offset.
struct Extent {
  uint32_t symbol = 0;  // its index in the question
  uint64_t start = 0;
  uint64_t size = 0;
};

struct Names {
  Frame site;                  // the user's own code, past inlined library functions
  std::vector<Frame> callers;  // innermost first; only where the question had a stack
  DataName data;
  std::string language;     // of the site: "c", "c++", "rust", "go", "java"; empty if unknown
  std::string instruction;  // the bytes from an x86-64 access on, in hexadecimal
  std::vector<std::string> hints;  // what would give better names, as whole sentences
  std::vector<Extent> extents;
};

// "slots[3].hits" as "slots[].hits".
inline std::string without_indexes(std::string_view name) {
  std::string plain;
  for (const char c : name) {
    if (!(plain.ends_with('[') && c >= '0' && c <= '9')) plain += c;
  }
  return plain;
}

// Without what compilers add to the copies and parts of a function.
inline std::string_view without_clone_suffix(std::string_view name) {
  for (const char* suffix : {".llvm.", ".constprop.", ".isra.", ".part.", ".lto_priv."}) {
    name = name.substr(0, name.find(suffix));
  }
  return name.ends_with(".cold") ? name.substr(0, name.rfind('.')) : name;
}

}  // namespace lw
