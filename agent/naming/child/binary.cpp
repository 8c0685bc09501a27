#include "naming/child/binary.h"

#include <elfutils/libdwelf.h>
#include <fmt/core.h>
#include <zlib.h>

#include "naming/child/agent.h"
#include "naming/child/vocabulary.h"
#include "sys/files.h"

namespace lw::naming {
namespace {

constexpr std::string_view kDebugDirectory = "/usr/lib/debug";

// A debug file, and how to know it.
struct Wanted {
  std::string build_id;
  std::optional<uint32_t> checksum;
  std::vector<std::string> paths;
};

struct Found {
  std::unique_ptr<ElfFile> file;
  std::string path;
};

std::string directory_of(const std::string& path) {
  return path.substr(0, path.rfind('/') + 1);
}

bool has_dwarf(const ElfFile& file) {
  return file.section(".debug_info") || file.section(".zdebug_info");
}

bool is_wanted(const ElfFile& file, const Wanted& wanted) {
  if (!wanted.build_id.empty()) return file.build_id() == wanted.build_id;
  const std::string_view bytes = file.contents();
  return wanted.checksum ==
         ::crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

Found find_debug_file(Wanted wanted, const ElfFile& not_this) {
  const std::string& id = wanted.build_id;
  const auto fetch = [&](Note::Kind need, const std::string& text) {
    auto file = ElfFile::open(ask_agent(need, text));
    // A debug link may name the stripped file itself.
    const bool good = file && file->contents() != not_this.contents() && is_wanted(*file, wanted);
    return good ? std::move(file) : nullptr;
  };
  if (!id.empty()) {
    wanted.paths.insert(
        wanted.paths.begin(),
        fmt::format("{}/.build-id/{}/{}.debug", kDebugDirectory, id.substr(0, 2), id.substr(2)));
  }
  for (const std::string& path : wanted.paths) {
    if (auto file = fetch(Note::Kind::need_debug_file, path)) return {std::move(file), path};
  }
  return {id.empty() ? nullptr : fetch(Note::Kind::need_download, id)};
}

Found find_separate_debug_file(const ElfFile& file, const std::string& path) {
  Wanted wanted{file.build_id()};
  GElf_Word checksum = 0;
  if (const char* link = ::dwelf_elf_gnu_debuglink(file.elf(), &checksum)) {
    const std::string here = directory_of(path);
    wanted.checksum = checksum;
    wanted.paths = {here + link, here + ".debug/" + link,
                    fmt::format("{}{}{}", kDebugDirectory, here, link)};
  }
  return find_debug_file(std::move(wanted), file);
}

}  // namespace

Binary::Binary(std::unique_ptr<ElfFile> file, const Grant& grant)
    : name_(base_name(grant.path)),
      file_(std::move(file)),
      go_(file_->section(".go.buildinfo") != nullptr),
      symbols_only_(grant.symbols_only != 0) {
  unwind_info_.reset(::dwarf_getcfi_elf(file_->elf()));
  if (symbols_only_) return;
  Found separate = has_dwarf(*file_) ? Found() : find_separate_debug_file(*file_, grant.path);
  debug_file_ = std::move(separate.file);
  debug_path_ = debug_file_ ? separate.path : grant.path;
  // Most stacks only end in the C library, whose compressed DWARF takes a tenth of a second to
  // read.
  if (!is_library_binary(name_)) read_debug_info();
}

void Binary::read_debug_info() {
  if (symbols_only_ || std::exchange(has_read_, true)) return;
  if (id != kNoFile) now_reading(id);
  const ElfFile& source = debug_file_ ? *debug_file_ : *file_;
  Dwarf* dwarf =
      has_dwarf(source) ? ::dwarf_begin_elf(source.elf(), DWARF_C_READ, nullptr) : nullptr;
  if (!dwarf) return;
  debug_info_ = std::make_unique<DebugInfo>(dwarf);
  register_debug_info(dwarf, debug_info_.get());
  load_shared_debug_file(debug_path_);
}

// dwz moves what several files have in common to one more.
void Binary::load_shared_debug_file(const std::string& beside) {
  const char* link = nullptr;
  const void* id = nullptr;
  const ssize_t size = ::dwelf_dwarf_gnu_debugaltlink(debug_info_->dwarf(), &link, &id);
  if (size <= 0) return;
  const std::string path = *link == '/' ? link : directory_of(beside) + link;
  shared_file_ = find_debug_file({.build_id = hexadecimal(id, size), .paths = {path}}, *file_).file;
  if (!shared_file_) return;
  shared_dwarf_.reset(::dwarf_begin_elf(shared_file_->elf(), DWARF_C_READ, nullptr));
  ::dwarf_setalt(debug_info_->dwarf(), shared_dwarf_.get());
  register_debug_info(shared_dwarf_.get(), debug_info_.get());
}

DebugInfo* Binary::debug_info() const {
  now_reading(id);
  return debug_info_.get();
}

const SymbolTable& Binary::symbols(int type) {
  now_reading(id);
  const std::initializer_list<const ElfFile*> files = {file_.get(), debug_file_.get()};
  return symbols_.try_emplace(type, files, type).first->second;
}

const Slot* Binary::slot_at(uint64_t address) {
  if (!slots_) slots_ = slots_of(*file_);
  const auto found = slots_->find(address);
  return found == slots_->end() ? nullptr : &found->second;
}

Die Binary::function_at(uint64_t address) const {
  return debug_info() ? debug_info_->function_at(address) : Die();
}

std::vector<AddressRange> Binary::function_ranges(uint64_t address) {
  if (const Die function = function_at(address)) return function.ranges();
  if (const Symbol* symbol = symbols(STT_FUNC).at(address)) {
    return {{symbol->address, symbol->address + symbol->size}};
  }
  const auto entry = unwind_entry_at(*file_, address);
  return entry && entry->contains(address) ? std::vector{*entry} : std::vector<AddressRange>();
}

CallFrame Binary::call_frame_at(uint64_t address) const {
  Dwarf_Frame* frame = nullptr;
  if (::dwarf_cfi_addrframe(unwind_info_.get(), address, &frame) != 0 && debug_info_) {
    ::dwarf_cfi_addrframe(::dwarf_getcfi(debug_info_->dwarf()), address, &frame);
  }
  return {frame, std::free};
}

}  // namespace lw::naming
