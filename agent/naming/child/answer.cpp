#include "naming/child/answer.h"

#include <sys/stat.h>

#include <algorithm>

#include "bpf/sample.h"
#include "naming/child/agent.h"
#include "naming/child/code_names.h"
#include "naming/child/data_names.h"
#include "naming/child/locals.h"
#include "naming/child/object_names.h"
#include "naming/child/spelling.h"
#include "naming/child/vocabulary.h"

namespace lw::naming {
namespace {

constexpr size_t kMaxBinaries = 64;

// As with -g1, which leaves out every type.
bool has_only_lines(const Die& function) {
  if (language_of(function).empty()) return false;
  const std::vector<Die> entries = function.unit().children();
  return residences_in(function).empty() && std::ranges::none_of(entries, [](const Die& entry) {
           return entry.type() || entry.tag() == DW_TAG_base_type ||
                  entry.tag() == DW_TAG_imported_unit;
         });
}

bool is_in_bytes(const DataName& name) {
  return !name.enclosures.empty() && name.enclosures.back().size == 1;
}

// perf keeps 20 bytes of an id, and has padded shorter ones with zeros.
bool has_build_id(const ElfFile& file, std::string wanted) {
  if (wanted.empty()) return true;
  std::string own = file.build_id();
  own.resize(40, '0');
  wanted.resize(40, '0');
  return own == wanted;
}

// Whether a symbol is that of the global which the source, or the symbol table, calls `name`.
bool is_symbol_of(std::string_view symbol, std::string_view name) {
  if (symbol.find(name.substr(name.rfind(':') + 1)) == std::string_view::npos) return false;
  // Compilers number the static variables of functions, and what link-time optimisation renames.
  const bool numbered = symbol.starts_with(name) && symbol.substr(name.size()).starts_with('.') &&
                        std::isdigit(static_cast<unsigned char>(symbol.back()));
  if (symbol == name || numbered) return true;
  const std::string spelled = demangled(symbol);
  return spelled == name || spelled.ends_with("::" + std::string(name));
}

}  // namespace

bool Answerer::full() const {
  return binaries_.size() > kMaxBinaries;
}

Answerer::Stamp Answerer::stamp_of(const Fd& file) {
  struct stat status{};
  ::fstat(file.get(), &status);
  return {status.st_dev, status.st_ino, status.st_size, status.st_mtim.tv_sec,
          status.st_mtim.tv_nsec};
}

void Answerer::hint(std::string text) {
  if (std::ranges::find(names_.hints, text) == names_.hints.end()) {
    names_.hints.push_back(std::move(text));
  }
}

void Answerer::hint_if_no_debug_info(Binary& binary) {
  if (binary.debug_info() || binary.symbols_only()) return;
  hint(binary.name() +
       " has no usable debug information. For lines and fields, build it with -g (Rust: debug = "
       "true; Go: without -s and -w), install its debug package, or set DEBUGINFOD_URLS.");
}

Binary* Answerer::binary(FileId file) {
  if (file == kNoFile) return nullptr;
  const auto [known, fresh] = by_id_.try_emplace(file);
  if (!fresh) return known->second;
  now_reading(file);
  Grant grant;
  const Fd fd = ask_agent(Note::Kind::need_mapped, {}, &grant);
  if (!fd) return nullptr;
  std::unique_ptr<Binary>& binary = binaries_[stamp_of(fd)];
  if (auto elf = binary ? nullptr : ElfFile::open(fd)) {
    binary = std::make_unique<Binary>(std::move(elf), grant);
  }
  if (binary && !has_build_id(binary->file(), grant.build_id)) {
    hint("Some names are missing: " + grant.path + " is not the build that was recorded, " +
         grant.build_id + ". Give --symfs a folder that has that build under this path.");
    return nullptr;
  }
  if (binary) binary->id = file;
  return known->second = binary.get();
}

const SymbolList& Answerer::kernel_symbols() {
  now_reading(kNoFile);
  if (!kernel_) {
    static const SymbolList kNone;
    const Fd file = ask_agent(Note::Kind::need_kallsyms);
    if (!file) return kNone;
    kernel_ = SymbolList::from_kallsyms(file);
  }
  if (kernel_->empty()) {
    hint(
        "The kernel hides its symbols' addresses. Reading them takes CAP_SYSLOG, and "
        "kernel.kptr_restrict below 2.");
  }
  return *kernel_;
}

void Answerer::name_code_without_file(uint64_t address) {
  if (lw_is_kernel(address)) {
    names_.site.module = "[kernel]";
    names_.language = "c";
    if (const auto* entry = kernel_symbols().at(address, true)) {
      names_.site.function = demangled(entry->name);
    }
    return;
  }
  names_.site.module = "[jit]";
  const Fd map = ask_agent(Note::Kind::need_perf_map);
  if (!map) return;
  if (const Stamp stamp = stamp_of(map); std::exchange(jit_stamp_, stamp) != stamp) {
    jit_ = SymbolList::from_perf_map(map);
  }
  if (const auto* entry = jit_.at(address, true)) {
    name_jit_code(entry->name, names_);
  } else {
    hint(
        "Some JIT code is not in the process's /tmp/perf-PID.map. Have the runtime write it "
        "again.");
  }
}

void Answerer::find_symbols(const Request& request) {
  const auto consider = [&](std::string_view symbol, uint64_t start, uint64_t size) {
    for (uint32_t i = 0; i < request.symbols.size(); ++i) {
      if (is_symbol_of(symbol, request.symbols[i])) names_.extents.push_back({i, start, size});
    }
  };
  if (request.region == Region::kernel) {
    for (const SymbolList::Entry& entry : kernel_symbols().all()) {
      if (!entry.code) consider(entry.name, entry.start, entry.size);
    }
  } else if (Binary* image = binary(request.data_file)) {
    for (const Symbol& symbol : image->symbols(STT_OBJECT).all()) {
      consider(symbol.name, symbol.address - image->file().lowest_address(), symbol.size);
    }
  }
}

void Answerer::name_data_by_address(const Request& request) {
  if (request.region == Region::kernel) {
    if (const auto* entry = kernel_symbols().at(request.data_offset, false)) {
      names_.data = name_by_symbol(entry->name, request.data_offset - entry->start);
    }
  } else if (Binary* image =
                 binary(request.region == Region::image ? request.data_file : kNoFile)) {
    image->read_debug_info();
    const uint64_t address = image->file().lowest_address() + request.data_offset;
    names_.data = name_static_data(*image, address, request.size, false);
    hint_if_no_debug_info(*image);
  } else if (Binary* program = binary(request.tls_offset != 0 ? request.program : kNoFile)) {
    const uint64_t block = program->file().tls_block_size().value_or(0);
    if (const uint64_t offset = block + request.tls_offset; offset < block) {
      names_.data = name_static_data(*program, offset, request.size, true);
    }
  }
}

void Answerer::name_data_by_code(const Request& request, Binary& code, uint64_t address,
                                 std::vector<Activation>& stack) {
  // An array of bytes may be a pool, in which the code sees objects.
  const bool unnamed = names_.data.text.empty();
  if (request.region == Region::kernel || (!unnamed && !is_in_bytes(names_.data))) return;
  DataName name = name_object({&code, address, request.size, request.address}, stack);
  if (unnamed || (!name.text.empty() && !is_in_bytes(name) && !name.file.empty() &&
                  name.type != names_.data.type)) {
    names_.data = std::move(name);
  }
}

Names Answerer::answer(const Request& request) {
  names_ = {};
  by_id_.clear();
  renew_search_time();
  if (!request.symbols.empty()) {
    find_symbols(request);
    return std::move(names_);
  }
  Binary* code = binary(request.code_file);
  const auto address = code ? code->file().address_at_offset(request.code_offset) : std::nullopt;
  std::vector<Activation> stack;
  bool in_own_code = false;
  if (address) {
    code->read_debug_info();
    stack = Activation::unwind(request, [&](FileId file) { return binary(file); });
    constexpr uint64_t kLongestInstruction = 15;
    if (code->file().header().e_machine == EM_X86_64) {
      const std::string_view bytes = code->file().bytes_at(*address).substr(0, kLongestInstruction);
      names_.instruction = hexadecimal(bytes.data(), std::ssize(bytes));
    }
    if (!stack.empty() &&
        (stack.front().binary != code || stack.front().resume - *address > kLongestInstruction)) {
      stack.clear();
    }
    std::vector<std::vector<SourceFrame>> calls = {frames_at(*code, *address)};
    for (size_t outer = 1; outer < stack.size(); ++outer) {
      calls.push_back(frames_at(*stack[outer].binary, stack[outer].state_at));
    }
    choose_site(calls, names_);
    in_own_code = !std::ranges::all_of(calls.front(), &SourceFrame::library);
    // The C library's debug information would add little; its caller's matters.
    const auto user = std::ranges::find_if(
        stack, [](const Activation& call) { return !is_library_binary(call.binary->name()); });
    hint_if_no_debug_info(user != stack.end() ? *user->binary : *code);
  } else if (request.code_file == kNoFile) {
    name_code_without_file(request.code_offset);
  }
  if (request.code_only) return std::move(names_);
  name_data_by_address(request);
  if (address) name_data_by_code(request, *code, *address, stack);
  // Rust's standard library comes with lines alone, however the program is built.
  if (in_own_code && names_.data.text.empty() && has_only_lines(code->function_at(*address))) {
    hint(code->name() +
         " has lines but no types. For fields, build it with -g (Rust: debug = true).");
  }
  return std::move(names_);
}

}  // namespace lw::naming
