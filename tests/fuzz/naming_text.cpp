// Symbol lists, symbols, and the messages between the agent and its naming child.
#include <sys/mman.h>

#include <cstdlib>

#include "naming/child/spelling.h"
#include "naming/child/symbol_list.h"
#include "naming/child/vocabulary.h"
#include "naming/wire.h"

namespace {

using namespace lw;
using namespace lw::naming;

void require(bool holds) {
  if (!holds) std::abort();
}

template <typename Message>
void round_trip(const std::string& bytes) {
  const auto message = decode<Message>(bytes);
  if (!message) return;
  const std::string again = encode(*message);
  require(encode(decode<Message>(again).value()) == again);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string text(data, data + size);
  const Fd file(::memfd_create("list", 0));
  require(::write(file.get(), data, size) == static_cast<ssize_t>(size));
  const uint64_t address = std::strtoull(text.c_str(), nullptr, 16);
  for (const auto read : {SymbolList::from_kallsyms, SymbolList::from_perf_map}) {
    ::lseek(file.get(), 0, SEEK_SET);
    const SymbolList list = read(file);
    const SymbolList::Entry* entry = list.at(address, true);
    require(!entry || (address - entry->start < entry->size && entry->name.size() <= 2 * kMaxText));
  }

  Names names;
  name_jit_code(text, names);
  names.data.text = function_of_symbol(text);
  (void)is_library_name(text, "rust");
  (void)sounds_like_lock(text);
  tame(names);
  for (const std::string& name : {names.site.function, names.data.text}) {
    require(name.size() <= kMaxText && name.find_first_of("\n\033") == std::string::npos);
  }

  round_trip<Request>(text);
  round_trip<Note>(text);
  round_trip<Grant>(text);
  return 0;
}
