#include "naming/wire.h"

#include <algorithm>
#include <type_traits>

namespace lw::naming {
namespace {

constexpr size_t kMaxEnclosures = 8;

// Each message's members, listed once for writing, reading and taming.
void members(auto& visit, CodeRange& m) {
  visit(m.start, m.end, m.offset, m.file);
}
void members(auto& visit, Request& m) {
  visit(m.program, m.code_file, m.code_offset, m.region, m.data_file, m.data_offset, m.address,
        m.size, m.tls_offset, m.stack, m.code, m.code_only, m.symbols);
  for (uint64_t& value : m.registers) visit(value);
}
void members(auto& visit, Frame& m) {
  visit(m.function, m.file, m.line, m.module);
}
void members(auto& visit, Enclosure& m) {
  visit(m.array, m.type, m.size, m.offset);
}
void members(auto& visit, DataName& m) {
  visit(m.text, m.field, m.variable, m.type, m.file, m.line, m.thread_local_storage, m.lock,
        m.enclosures);
}
void members(auto& visit, Extent& m) {
  visit(m.symbol, m.start, m.size);
}
void members(auto& visit, Names& m) {
  visit(m.site, m.callers, m.data, m.language, m.instruction, m.hints, m.extents);
}
void members(auto& visit, Note& m) {
  visit(m.kind, m.file, m.text, m.names);
}
void members(auto& visit, Grant& m) {
  visit(m.path, m.build_id, m.symbols_only);
}

// Takes a message apart into the numbers, strings and lengths that `Leaves` deals with.
template <typename Leaves>
struct Visitor : Leaves {
  void operator()(auto&... values) { (one(values), ...); }

  void one(std::string& text) { this->text(text); }
  template <typename T>
  void one(std::vector<T>& list) {
    size_t count = list.size();
    this->number(count);
    list.resize(std::min(count, kMaxCodeRanges));
    for (T& item : list) one(item);
  }
  template <typename T>
  void one(T& value) {
    if constexpr (std::is_scalar_v<T>) {
      auto wide = static_cast<uint64_t>(value);
      this->number(wide);
      value = static_cast<T>(wide);
    } else {
      members(*this, value);
    }
  }
};

struct Writer {
  std::string bytes;

  void number(uint64_t value) { bytes.append(reinterpret_cast<char*>(&value), sizeof value); }
  void text(const std::string& value) {
    number(value.size());
    bytes += value;
  }
};

struct Reader {
  std::string_view rest;
  bool cut_short = false;

  std::string_view take(size_t size) {
    cut_short |= size > rest.size();
    const std::string_view taken = rest.substr(0, size);
    rest.remove_prefix(taken.size());
    return taken;
  }
  void number(uint64_t& value) {
    value = 0;
    take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
  }
  void text(std::string& value) {
    uint64_t size = 0;
    number(size);
    value = take(size);
  }
};

struct Tamer {
  static void number(uint64_t /*value*/) {}
  static void text(std::string& value) { value = tamed(std::move(value)); }
};

}  // namespace

template <typename Message>
std::string encode(Message message) {
  Visitor<Writer> writer;
  writer(message);
  return std::move(writer.bytes);
}

template <typename Message>
std::optional<Message> decode(std::string_view bytes) {
  Visitor<Reader> reader{{bytes}};
  Message message;
  reader(message);
  if (reader.cut_short || !reader.rest.empty()) return std::nullopt;
  return message;
}

template std::string encode(Request);
template std::string encode(Note);
template std::string encode(Grant);
template std::optional<Request> decode(std::string_view);
template std::optional<Note> decode(std::string_view);
template std::optional<Grant> decode(std::string_view);

std::string tamed(std::string text) {
  if (text.size() > kMaxText) {
    text.resize(kMaxText);
    std::fill_n(text.rbegin(), 3, '.');
    text.shrink_to_fit();
  }
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
  return text;
}

void tame(Names& names) {
  names.callers.resize(std::min(names.callers.size(), kMaxCallers));
  names.callers.shrink_to_fit();
  names.data.enclosures.resize(std::min(names.data.enclosures.size(), kMaxEnclosures));
  names.data.enclosures.shrink_to_fit();
  names.hints.resize(std::min(names.hints.size(), kMaxHints));
  names.hints.shrink_to_fit();
  Visitor<Tamer>{}(names);
}

}  // namespace lw::naming
