#pragma once

#include <cstdint>
#include <optional>
#include <string>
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
  bool lock = false;  // the field is a mutex, a spinlock or the like
  // The innermost array around the byte, if its elements are smaller than a line or not aligned
  // to one: "counters.slots", or "Slot[]" for a heap array.
  std::string array;
  std::string element_type;
  uint64_t element_size = 0;
};

struct Names {
  Frame site;                  // the user's own code, past inlined library functions
  std::vector<Frame> callers;  // innermost first; only where the question had a stack
  DataName data;
  std::string language;  // of the site: "c", "c++", "rust", "go", "java"; empty if unknown
  std::vector<std::string> hints;  // what would give better names, as whole sentences
};

}  // namespace lw
