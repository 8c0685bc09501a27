#include "naming/child/elf_file.h"

#include <absl/strings/escaping.h>
#include <dwarf.h>
#include <elfutils/libdwelf.h>

#include <algorithm>
#include <cstring>
#include <ranges>

namespace lw::naming {

GElf_Shdr header_of(Elf_Scn* section) {
  GElf_Shdr header{};
  ::gelf_getshdr(section, &header);
  return header;
}

std::string_view string_at(Elf* elf, size_t table, size_t offset) {
  const char* text = ::elf_strptr(elf, table, offset);
  return text ? text : "";
}

std::unique_ptr<ElfFile> ElfFile::open(const Fd& fd) {
  auto file = std::make_unique<ElfFile>();
  file->elf_.reset(::elf_begin(fd.get(), ELF_C_READ_MMAP, nullptr));
  if (!::gelf_getehdr(file->elf(), &file->header_)) return nullptr;
  ::elf_cntl(file->elf(), ELF_C_FDDONE);
  for (GElf_Phdr segment;
       ::gelf_getphdr(file->elf(), static_cast<int>(file->segments_.size()), &segment);) {
    file->segments_.push_back(segment);
  }
  return file;
}

std::string_view ElfFile::contents() const {
  size_t size = 0;
  const char* start = ::elf_rawfile(elf(), &size);
  return {start, size};
}

const GElf_Phdr* ElfFile::segment(uint32_t type) const {
  const auto found = std::ranges::find(segments_, type, &GElf_Phdr::p_type);
  return found == segments_.end() ? nullptr : &*found;
}

Elf_Scn* ElfFile::section(std::string_view name) const {
  size_t names = 0;
  ::elf_getshdrstrndx(elf(), &names);
  for (Elf_Scn* section : sections(SHT_PROGBITS)) {
    if (string_at(elf(), names, header_of(section).sh_name) == name) return section;
  }
  return nullptr;
}

std::vector<Elf_Scn*> ElfFile::sections(uint32_t type) const {
  std::vector<Elf_Scn*> found;
  for (Elf_Scn* section = nullptr; (section = ::elf_nextscn(elf(), section));) {
    if (header_of(section).sh_type == type) found.push_back(section);
  }
  return found;
}

std::string hexadecimal(const void* bytes, ssize_t size) {
  if (size <= 0) return {};
  return absl::BytesToHexString({static_cast<const char*>(bytes), static_cast<size_t>(size)});
}

std::string ElfFile::build_id() const {
  const void* bytes = nullptr;
  const ssize_t size = ::dwelf_elf_gnu_build_id(elf(), &bytes);
  return hexadecimal(bytes, size);
}

std::optional<uint64_t> ElfFile::address_at_offset(uint64_t offset) const {
  for (const GElf_Phdr& segment : segments_) {
    if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz) {
      return segment.p_vaddr + offset - segment.p_offset;
    }
  }
  return std::nullopt;
}

uint64_t ElfFile::lowest_address() const {
  const GElf_Phdr* first = segment(PT_LOAD);
  return first ? first->p_vaddr & -static_cast<uint64_t>(::getpagesize()) : 0;
}

std::optional<uint64_t> ElfFile::tls_block_size() const {
  const GElf_Phdr* block = segment(PT_TLS);
  if (!block || header_.e_machine != EM_X86_64) return std::nullopt;
  const uint64_t padding = (-block->p_vaddr - block->p_memsz) & (std::max(block->p_align, 1UL) - 1);
  return block->p_memsz + padding;
}

std::string_view ElfFile::bytes_at(uint64_t address) const {
  const std::string_view all = contents();
  for (const GElf_Phdr& segment : segments_) {
    const uint64_t into = address - segment.p_vaddr;
    if (segment.p_type == PT_LOAD && into < segment.p_filesz &&
        segment.p_offset + into < all.size()) {
      return all.substr(segment.p_offset + into, segment.p_filesz - into);
    }
  }
  return {};
}

std::optional<AddressRange> unwind_entry_at(const ElfFile& file, uint64_t address) {
  // The one layout that linkers write. Entries are pairs of offsets from the header.
  constexpr std::array<char, 4> kLayout = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                           DW_EH_PE_datarel | DW_EH_PE_sdata4};
  constexpr size_t kHeaderSize = 12;
  constexpr size_t kEntrySize = 8;
  constexpr uint64_t kLastSize = 4096;
  const GElf_Phdr* index = file.segment(PT_GNU_EH_FRAME);
  if (!index) return std::nullopt;
  const std::string_view bytes = file.bytes_at(index->p_vaddr).substr(0, index->p_filesz);
  if (bytes.size() < kHeaderSize || !bytes.starts_with({kLayout.data(), kLayout.size()})) {
    return std::nullopt;
  }
  const auto start_of = [&](size_t entry) {
    int32_t offset = 0;
    std::memcpy(&offset, bytes.data() + kHeaderSize + entry * kEntrySize, sizeof offset);
    return index->p_vaddr + offset;
  };
  const size_t count = (bytes.size() - kHeaderSize) / kEntrySize;
  size_t after = 0;
  for (size_t end = count; after < end;) {
    const size_t middle = after + (end - after) / 2;
    if (start_of(middle) <= address) {
      after = middle + 1;
    } else {
      end = middle;
    }
  }
  if (after == 0) return std::nullopt;
  const uint64_t start = start_of(after - 1);
  return AddressRange{start, after < count ? start_of(after) : start + kLastSize};
}

}  // namespace lw::naming
