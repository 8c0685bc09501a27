#include "recording/header.h"

#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include <bit>

#include "sys/cpus.h"

namespace lw::recording {
namespace {

constexpr uint64_t kMagic = 0x32454c4946524550;  // "PERFILE2"
constexpr uint64_t kPipeHeaderSize = 16;
constexpr uint64_t kHeaderSizeWithoutFeatures = 72;
constexpr uint64_t kHeaderSize = 104;
constexpr uint64_t kLargestSection = 64 << 20;

enum Feature : uint64_t {
  kBuildIds = 2,
  kHostname = 3,
  kArch = 6,
  kCpuid = 9,
  kEventNames = 12,
  kNodes = 14,
  kPmuNames = 16,
  kDirectory = 24,
};
constexpr Feature kUsedFeatures[] = {kBuildIds, kArch, kCpuid, kEventNames, kNodes, kPmuNames};

struct Section {
  uint64_t offset = 0;
  uint64_t size = 0;
};

Section take_section(Cursor& cursor) {
  return {cursor.u64(), cursor.u64()};
}

void read_event_names(Cursor& cursor, Header& header) {
  const uint32_t count = cursor.u32();
  const uint32_t attr_size = cursor.u32();
  header.event_names.clear();
  while (header.event_names.size() < std::min<size_t>(count, Header::kMaxAttrs) && cursor.good()) {
    cursor.take(attr_size);
    const uint32_t ids = cursor.u32();
    header.event_names.push_back(cursor.counted_text());
    cursor.take(ids, 8);
  }
}

bool read_nodes(Cursor& cursor, Header& header) {
  const uint32_t count = cursor.u32();
  for (uint32_t i = 0; i < count && cursor.good(); ++i) {
    const uint32_t node = cursor.u32();
    cursor.take(2, 8);
    const Result<CpuList> cpus = parse_cpu_list(cursor.counted_text());
    if (count > kMaxCpus || node >= kMaxCpus) return false;
    // A node of memory alone has an empty list.
    for (const size_t cpu : cpus.value_or(CpuList{})) {
      header.nodes.resize(std::max(header.nodes.size(), cpu + 1), -1);
      header.nodes[cpu] = int(node);
    }
  }
  return true;
}

Error not_a_recording(const Input& input, Bytes start) {
  const std::string_view text(reinterpret_cast<const char*>(start.data()), start.size());
  if (text.starts_with("PERFFILE")) {
    return {input.name() + " is in the format of perf before Linux 3.4", "Record it again"};
  }
  if (text.starts_with("PERFILE2")) {
    return {input.name() + " ends inside its header", "Copy or record it again"};
  }
  return {input.name() + (text.empty() ? " is empty" : " is not a recording of perf"),
          "Name the perf.data that `perf mem record` or `perf c2c record` wrote, and unpack it "
          "first if it is an archive"};
}

Result<std::vector<std::byte>> read_whole(const Input& input, Section section, uint64_t named_at,
                                          const std::string& what) {
  if (section.size > kLargestSection) {
    return input.corrupt(named_at, fmt::format("{} claim {} bytes", what, section.size));
  }
  std::vector<std::byte> bytes = LW_TRY(input.read_at(section.offset, section.size));
  if (bytes.size() < section.size) {
    return input.corrupt(named_at, fmt::format("{} lie beyond the end of the file", what));
  }
  return bytes;
}

Result<> read_attrs(const Input& input, Section attrs, uint64_t each, Header& header) {
  constexpr uint64_t kIdsSection = 16;
  if (each < PERF_ATTR_SIZE_VER0 + kIdsSection || attrs.size % each || !attrs.size) {
    return input.corrupt(
        16, fmt::format("{} bytes are no list of events of {} bytes each", attrs.size, each));
  }
  const std::vector<std::byte> table = LW_TRY(read_whole(input, attrs, 24, "the events"));
  uint64_t id_count = 0;
  for (Cursor cursor(table, header.swapped); cursor.left();) {
    const Bytes attr = cursor.take(each - kIdsSection);
    const uint64_t at = attrs.offset + table.size() - cursor.left();
    const auto ids = LW_TRY(read_whole(input, take_section(cursor), at, "an event's ids"));
    id_count += ids.size() / 8;
    if (id_count > Header::kMaxIds || !header.add_attr(attr, ids)) {
      return input.corrupt(at, "there are too many events");
    }
  }
  return {};
}

// They only add names and nodes, so a report can do without any of them.
Result<> read_features(const Input& input, uint64_t table, uint64_t present, Header& header) {
  for (const Feature feature : kUsedFeatures) {
    if (!(present >> feature & 1)) continue;
    const uint64_t at = table + 16 * std::popcount(present & ((1ULL << feature) - 1));
    const std::vector<std::byte> entry = LW_TRY(input.read_at(at, 16));
    Cursor cursor(entry, header.swapped);
    const Section section = take_section(cursor);
    const auto bytes = read_whole(input, section, at, "its bytes");
    if (cursor.good() && bytes && header.add_feature(feature, *bytes)) continue;
    header.warnings = {fmt::format(
        "The description of the machine that follows the samples is truncated or corrupt (offset "
        "{}), so build ids, event names or NUMA nodes may be missing.",
        bytes && cursor.good() ? section.offset : at)};
  }
  return {};
}

Result<> read_file_header(Input& input, uint64_t size, Header& header) {
  if (size < kHeaderSizeWithoutFeatures || size > 4096) {
    return input.corrupt(8, fmt::format("the header claims a size of {} bytes", size));
  }
  if (!input.size()) LW_TRY(input.spool());
  const std::vector<std::byte> bytes = LW_TRY(input.read_at(0, size));
  if (bytes.size() < size) return Error{input.name() + " ends inside its header", "Copy it again"};
  Cursor cursor(bytes, header.swapped);
  cursor.take(2, 8);
  const uint64_t attr_size = cursor.u64();
  const Section attrs = take_section(cursor);
  const Section data = take_section(cursor);
  take_section(cursor);
  uint64_t features = size >= kHeaderSize ? cursor.u64() : 0;
  // The bitmap is of longs, which may have had 32 bits. perf always saves the host's name.
  if (header.swapped && !(features >> kHostname & 1)) features = std::rotl(features, 32);

  LW_TRY(read_attrs(input, attrs, attr_size, header));
  if (data.offset < size || data.offset > *input.size()) {
    return input.corrupt(40, "the data starts outside the file");
  }
  header.in_directory = features >> kDirectory & 1;
  header.unfinished = data.size == 0;
  header.truncated = data.size > *input.size() - data.offset;
  const bool whole = !header.unfinished && !header.truncated;
  if (whole) LW_TRY(read_features(input, data.offset + data.size, features, header));
  input.confine(data.offset, whole ? data.offset + data.size : UINT64_MAX);
  return {};
}

}  // namespace

std::string Header::event_name(size_t layout) const {
  if (layout < event_names.size() && !event_names[layout].empty()) return event_names[layout];
  const perf_event_attr& attr = layouts[layout].attr();
  return fmt::format("type={},config={:#x}", attr.type, attr.config);
}

bool Header::add_attr(Bytes attr, Bytes ids) {
  if (layouts.size() == kMaxAttrs || layout_of.size() > kMaxIds) return false;
  for (Cursor cursor(ids, swapped); cursor.left() >= 8;) layout_of[cursor.u64()] = layouts.size();
  layouts.emplace_back(read_attr(attr, swapped), swapped);
  return true;
}

bool Header::add_build_id(Cursor& record) {
  constexpr uint16_t kHasSize = 1 << 15;
  constexpr size_t kLongest = 20;
  constexpr size_t kFixedPart = 36;
  record.u32();
  const uint16_t misc = record.u16();
  const uint16_t size = record.u16();
  record.u32();
  const Bytes id = record.take(24);
  const std::string path = record.text(size - kFixedPart);
  if (!record.good()) return false;
  const unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
  if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER) return true;
  const size_t length = misc & kHasSize ? std::min(size_t(id[kLongest]), kLongest) : kLongest;
  // The kernel goes by the path of its vmlinux, where perf found one.
  const bool is_kernel =
      mode == PERF_RECORD_MISC_KERNEL && path.find("vmlinux", path.rfind('/') + 1) != path.npos;
  build_ids[is_kernel ? kKernel : path] =
      absl::BytesToHexString({reinterpret_cast<const char*>(id.data()), length});
  return true;
}

bool Header::add_feature(uint64_t feature, Bytes bytes) {
  Cursor cursor(bytes, swapped);
  if (feature == kArch) arch = cursor.counted_text();
  if (feature == kCpuid) cpuid = cursor.counted_text();
  if (feature == kEventNames) read_event_names(cursor, *this);
  if (feature == kNodes && !read_nodes(cursor, *this)) return false;
  while (feature == kBuildIds && cursor.left() && cursor.good()) add_build_id(cursor);
  for (uint32_t n = feature == kPmuNames ? cursor.u32() : 0; n && cursor.good(); --n) {
    const uint32_t type = cursor.u32();
    pmu_names[type] = cursor.counted_text();
  }
  return cursor.good();
}

Result<Header> read_header(Input& input) {
  LW_TRY(input.want(kPipeHeaderSize));
  const Bytes start = input.buffer().waiting();
  const uint64_t magic = start.size() < kPipeHeaderSize ? 0 : load<uint64_t>(start.data(), false);
  Header header{.swapped = magic == __builtin_bswap64(kMagic)};
  if (magic != kMagic && !header.swapped) return not_a_recording(input, start);
  const uint64_t size = load<uint64_t>(&start[8], header.swapped);
  header.piped = size == kPipeHeaderSize;
  if (header.piped) {
    input.buffer().use(kPipeHeaderSize);
  } else {
    LW_TRY(read_file_header(input, size, header));
  }
  return header;
}

}  // namespace lw::recording
