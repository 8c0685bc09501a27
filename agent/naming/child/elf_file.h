#pragma once

#include <gelf.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sys/fd.h"

namespace lw::naming {

// A mapped ELF file. Addresses are those that it was linked at.
class ElfFile {
 public:
  // Null if it is not one.
  static std::unique_ptr<ElfFile> open(const Fd& fd);

  [[nodiscard]] Elf* elf() const { return elf_.get(); }
  [[nodiscard]] const GElf_Ehdr& header() const { return header_; }
  [[nodiscard]] std::string_view contents() const;
  [[nodiscard]] const GElf_Phdr* segment(uint32_t type) const;
  [[nodiscard]] Elf_Scn* section(std::string_view name) const;
  [[nodiscard]] std::vector<Elf_Scn*> sections(uint32_t type) const;
  // In hexadecimal; empty if there is none.
  [[nodiscard]] std::string build_id() const;

  [[nodiscard]] std::optional<uint64_t> address_at_offset(uint64_t offset) const;
  // Where its lowest mapping starts.
  [[nodiscard]] uint64_t lowest_address() const;
  // How far below the thread pointer a program has the start of its thread-locals.
  [[nodiscard]] std::optional<uint64_t> tls_block_size() const;
  // From `address` to the end of what its segment has in the file.
  [[nodiscard]] std::string_view bytes_at(uint64_t address) const;

 private:
  std::unique_ptr<Elf, int (*)(Elf*)> elf_{nullptr, ::elf_end};
  GElf_Ehdr header_{};
  std::vector<GElf_Phdr> segments_;
};

GElf_Shdr header_of(Elf_Scn* section);
// Empty if the string table has none there.
std::string_view string_at(Elf* elf, size_t table, size_t offset);
std::string hexadecimal(const void* bytes, ssize_t size);

struct AddressRange {
  uint64_t start = 0;
  uint64_t end = 0;

  [[nodiscard]] bool contains(uint64_t address) const { return start <= address && address < end; }
};

// The function around `address`, from the index of unwind entries that even stripped files keep.
std::optional<AddressRange> unwind_entry_at(const ElfFile& file, uint64_t address);

}  // namespace lw::naming
