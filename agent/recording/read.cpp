// Goes through a recording's records once, and keeps what a report needs.
#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <filesystem>

#include "recording/contents.h"
#include "recording/stream.h"
#include "recording/trace.h"
#include "sys/files.h"

namespace lw::recording {
namespace {

constexpr size_t kMaxChangeBytes = size_t{4} << 30;
constexpr uint16_t kDroppedByFilter = 1 << 15;

// The sizes of the numbers that start a record of a change.
std::vector<size_t> numbers_of(const Record& record) {
  if (record.type == PERF_RECORD_COMM) return {4, 2, 2, 4, 4};
  if (record.type == PERF_RECORD_MMAP) return {4, 2, 2, 4, 4, 8, 8, 8};
  if (record.type != PERF_RECORD_MMAP2) return {4, 2, 2, 4, 4, 4, 4, 8};
  std::vector<size_t> sizes = {4, 2, 2, 4, 4, 8, 8, 8, 4, 4, 8, 8, 4, 4};
  if (record.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
    sizes.insert(sizes.erase(sizes.begin() + 8, sizes.begin() + 12), 24, 1);
  }
  return sizes;
}

class Reader {
 public:
  Reader(Header header, const Progress& progress, uint64_t total)
      : contents_{.header = std::move(header)}, progress_(progress), total_(total) {
    contents_.has_latency.resize(Header::kMaxAttrs);
  }

  // `whole` is for a file whose header vouches for its end.
  Result<> read_file(Input input, bool whole) {
    Stream stream(std::move(input), header_.swapped, header_.unfinished);
    Result<> read = read_records(stream);
    const Input& file = stream.input();
    done_ += file.offset();
    if (!read && (!header_.unfinished || read.error().code)) return read;
    if (!read) {
      header_.warnings.push_back(read.error().message + ". The report ends there.");
    } else if (stream.was_cut() && whole) {
      return file.corrupt(record_at_, "a record runs past the end of the data");
    } else if (stream.was_cut() && !header_.truncated && !header_.unfinished) {
      header_.warnings.push_back(
          fmt::format("{} is truncated: it ends inside a record. The report has what came before.",
                      file.name()));
    }
    return {};
  }

  Contents finish() && {
    std::ranges::stable_sort(contents_.changes, {}, &Change::time);
    trace_.finish();
    return std::move(contents_);
  }

 private:
  Result<> read_records(Stream& stream) {
    while (true) {
      Record record = stream.next_if_ready();
      if (record.bytes.empty()) [[unlikely]] {
        if (contents_.log.size() > Log::kMaxSamples ||
            contents_.change_bytes.size() > kMaxChangeBytes) {
          return Error{fmt::format("{} has over {} samples, or over {} GB of mappings",
                                   stream.input().name(), Log::kMaxSamples, kMaxChangeBytes >> 30),
                       "Record for a shorter time, or at a lower rate", EFBIG};
        }
        if (stream.was_cut()) return {};
        record_at_ = stream.input().offset();
        if (progress_) progress_(done_ + record_at_, total_);
        record = LW_TRY(stream.next());
        if (record.bytes.empty()) return {};
      }
      if (record.type == PERF_RECORD_SAMPLE && !header_.layouts.empty()) [[likely]] {
        if (!take_sample(record))
          return stream.corrupt(record, "a sample lacks some of its fields");
      } else {
        LW_TRY(record.type < kFirstOfPerf ? take_kernels(stream, record)
                                          : take_perfs(stream, record));
      }
    }
  }

  // The records that perf makes up have the id 0, and are laid out like the first event's.
  std::optional<uint32_t> layout_of(uint64_t id) const {
    if (!id || header_.layouts.size() == 1) return 0;
    const auto known = header_.layout_of.find(id);
    return known == header_.layout_of.end() ? std::nullopt : std::optional(known->second);
  }

  bool take_sample(const Record& record) {
    const std::optional<uint32_t> index = layout_of(header_.layouts[0].sample_id(record.bytes));
    if (!index) {
      ++contents_.losses.unknown_event;
      return true;
    }
    const Layout& layout = header_.layouts[*index];
    lw_sample sample;
    if (!layout.read_sample(record.bytes, sample)) return false;
    if (!layout.has(PERF_SAMPLE_TIME)) sample.time = now_ + 1;
    now_ = std::max<uint64_t>(now_, sample.time);
    if (!sample.addr && (sample.data_src & LW_SRC_OP_MASK) == LW_SRC_OP_NA) {
      ++contents_.others;
      return true;
    }
    contents_.timed &= layout.has(PERF_SAMPLE_TIME);
    contents_.add(sample, *index);
    return true;
  }

  Result<> take_kernels(Stream& stream, Record record) {
    if (header_.layouts.empty()) return stream.corrupt(record, "a record comes before any event");
    const size_t index = layout_of(header_.layouts[0].trailing_id(record.bytes)).value_or(0);
    const std::optional<Trailer> trailer = header_.layouts[index].read_trailer(record.bytes);
    if (!trailer) return stream.corrupt(record, "a record is too short for its time and ids");
    const uint64_t time = trailer->time.value_or(now_ + 1);
    if (time != UINT64_MAX) now_ = std::max(now_, time);
    const Record bare{record.bytes.first(record.bytes.size() - trailer->size), record.type,
                      record.misc};
    Cursor body(bare.body(), header_.swapped);
    Losses& losses = contents_.losses;
    switch (record.type) {
      case PERF_RECORD_MMAP:
      case PERF_RECORD_MMAP2:
      case PERF_RECORD_COMM:
      case PERF_RECORD_FORK:
      case PERF_RECORD_EXIT:
        if (!take_change(bare, time)) return stream.corrupt(record, "a record lacks its fields");
        break;
      case PERF_RECORD_LOST:
        body.u64();
        losses.records += body.u64();
        break;
      case PERF_RECORD_LOST_SAMPLES:
        (record.misc & kDroppedByFilter ? contents_.filtered_by_perf
         : trailer->time == 0           ? losses.summarised
                                        : losses.in_hardware) += body.u64();
        break;
      case PERF_RECORD_THROTTLE:
        ++losses.throttles;
        break;
      case PERF_RECORD_CGROUP: {
        const uint64_t id = body.u64();
        contents_.cgroups[id] = body.text(body.left());
        break;
      }
      default:
        trace_.take_kernels(bare, *trailer, time);
    }
    return {};
  }

  bool take_change(const Record& record, uint64_t time) {
    std::vector<std::byte>& bytes = contents_.change_bytes;
    const Change change{time == UINT64_MAX ? 0 : time, bytes.size(), record.bytes.size()};
    bytes.insert(bytes.end(), record.bytes.begin(), record.bytes.end());
    size_t at = change.at;
    for (const size_t size : numbers_of(record)) {
      if (at + size > bytes.size()) return false;
      if (header_.swapped) std::reverse(&bytes[at], &bytes[at] + size);
      at += size;
    }
    const unsigned mode = record.misc & PERF_RECORD_MISC_CPUMODE_MASK;
    const bool maps = record.type == PERF_RECORD_MMAP || record.type == PERF_RECORD_MMAP2;
    if (maps && mode == PERF_RECORD_MISC_KERNEL) note_kernel(contents_.bytes_of(change));
    // With such a fork perf tells of a thread that ran already. Its name and mappings follow.
    const bool made_up =
        record.type == PERF_RECORD_FORK && record.misc & PERF_RECORD_MISC_FORK_EXEC;
    const bool in_guest =
        mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER;
    if (!made_up && !in_guest) contents_.changes.push_back(change);
    return true;
  }

  void note_kernel(Bytes record) {
    const MappedRange range = parse_change(record).value_or(TaskChange{}).range;
    absl::string_view symbol = range.name;
    if (!absl::ConsumePrefix(&symbol, Header::kKernel)) return;
    contents_.kernel_symbol = std::string(symbol);
    contents_.kernel_address = range.offset;
    if (!range.build_id.empty()) header_.build_ids[Header::kKernel] = range.build_id;
  }

  Result<> take_perfs(Stream& stream, Record record) {
    Cursor body(record.body(), header_.swapped);
    bool good = true;
    if (record.type == kAttr) {
      Cursor start = body;
      start.u32();
      const Bytes attr = body.take(std::max<uint32_t>(start.u32(), PERF_ATTR_SIZE_VER0));
      good = body.good() && header_.add_attr(attr, body.take(body.left()));
    } else if (record.type == kFeature) {
      // It adds only names and nodes, so the report goes on without a bad one.
      const uint64_t feature = body.u64();
      header_.add_feature(feature, body.take(body.left()));
    } else if (record.type == kBuildId) {
      Cursor whole(record.bytes, header_.swapped);
      good = header_.add_build_id(whole);
    } else if (record.type == kTracingData) {
      LW_TRY(stream.follow(record, body.u32(), {}));
    } else if (record.type == kAuxTrace) {
      LW_TRY(trace_.take_data(stream, record, now_));
    } else {
      trace_.take_perfs(record);
    }
    if (!good) return stream.corrupt(record, "a description of an event or a file is malformed");
    return {};
  }

  Contents contents_;
  Header& header_ = contents_.header;
  Trace trace_{contents_};
  const Progress& progress_;
  uint64_t total_;
  uint64_t done_ = 0;
  uint64_t record_at_ = 0;
  uint64_t now_ = 0;  // the latest time so far, which records without one go by
};

Result<Fd> open_part(const std::string& path) {
  Fd fd(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  struct stat status{};
  if (fd && ::fstat(fd.get(), &status) == 0 && S_ISREG(status.st_mode)) return fd;
  return Error{fd ? path + " is not a regular file" : system_error("cannot read " + path).message,
               "Name a perf.data file, or the whole directory that `perf record --threads` wrote"};
}

// The files in which each thread of perf has put its records.
std::vector<std::string> parts_in(const std::filesystem::path& directory) {
  std::vector<std::string> parts;
  for (const std::string& name : list_directory(directory)) {
    unsigned number = 0;
    if (name.starts_with("data.") && absl::SimpleAtoi(name.substr(5), &number)) {
      parts.push_back(directory / name);
    }
  }
  return parts;
}

}  // namespace

Result<Contents> read(Origin origin, const Progress& progress) {
  struct stat status{};
  const bool is_directory = ::fstat(origin.fd.get(), &status) == 0 && S_ISDIR(status.st_mode);
  if (is_directory) {
    origin.name = std::filesystem::path(origin.name) / "data";
    origin.fd = LW_TRY(open_part(origin.name));
  }
  Input input = LW_TRY(Input::open(std::move(origin.fd), origin.name, origin.head));
  Header header = LW_TRY(read_header(input));
  if (header.unfinished || header.truncated) {
    header.warnings.push_back(fmt::format(
        "{} {}. The report has what it holds, which lacks build ids and NUMA nodes.", origin.name,
        header.truncated ? "is truncated" : "is incomplete: perf record was killed or still runs"));
  }
  std::vector<std::string> parts;
  if (is_directory || header.in_directory) {
    const std::filesystem::path directory = std::filesystem::path(origin.name).parent_path();
    parts = parts_in(directory.empty() ? "." : directory);
  }
  if (header.in_directory && parts.empty()) {
    return Error{origin.name + " lacks the files data.0, data.1 and so on, which hold its samples",
                 "Name the whole directory that `perf record --threads` wrote"};
  }
  uint64_t total = input.size().value_or(0);
  for (const std::string& part : parts) {
    if (struct stat one{}; ::stat(part.c_str(), &one) == 0) total += one.st_size;
  }

  const bool whole = !header.piped && !header.unfinished && !header.truncated;
  Reader reader(std::move(header), progress, total);
  LW_TRY(reader.read_file(std::move(input), whole));
  for (const std::string& part : parts) {
    LW_TRY(reader.read_file(LW_TRY(Input::open(LW_TRY(open_part(part)), part)), false));
  }
  Contents contents = std::move(reader).finish();
  contents.written = S_ISFIFO(status.st_mode) ? ::time(nullptr) : status.st_mtime;
  return contents;
}

}  // namespace lw::recording
