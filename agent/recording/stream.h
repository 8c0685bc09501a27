#pragma once

#include <functional>
#include <memory>

#include "recording/input.h"

struct ZSTD_DCtx_s;

namespace lw::recording {

// The records of one file, with the compressed ones unpacked.
class Stream {
 public:
  // Real recordings shrink to a tenth, or to a hundredth with stack dumps.
  static constexpr uint64_t kMaxCompression = 2000;

  // `unfinished` is for a file whose writer was killed, which may end in zeros.
  Stream(Input input, bool swapped, bool unfinished)
      : input_(std::move(input)), swapped_(swapped), unfinished_(unfinished) {}

  // The next record if it is one of the kernel's and in memory already, else an empty one.
  Record next_if_ready() {
    Buffer& buffer = unpacking_ ? unpacked_ : input_.buffer();
    const Record record = whole_record(buffer.waiting());
    if (record.type - 1 >= kFirstOfPerf - 1) return {};
    buffer.use(record.bytes.size());
    return record;
  }
  // It is valid until the next call.
  Result<Record> next();

  // Passes, in pieces, the bytes that follow some records. `take` may be empty.
  Result<> follow(const Record& record, uint64_t size, const std::function<void(Bytes)>& take);

  [[nodiscard]] const Input& input() const { return input_; }
  // Whether it ended in the middle of a record.
  [[nodiscard]] bool was_cut() const { return cut_; }
  // `record` is the one just read.
  [[nodiscard]] Error corrupt(const Record& record, const std::string& what) const;

 private:
  [[nodiscard]] Record whole_record(Bytes bytes) const {
    if (bytes.size() < 8) return {};
    const uint16_t size = load<uint16_t>(&bytes[6], swapped_);
    if (size < 8 || size > bytes.size()) return {};
    return {bytes.first(size), load<uint32_t>(&bytes[0], swapped_),
            load<uint16_t>(&bytes[4], swapped_)};
  }
  [[nodiscard]] Result<> check_header(Bytes bytes) const;
  Result<Record> next_in_file();
  Result<Record> next_unpacked();
  Result<> begin_unpacking(const Record& record);

  Input input_;
  bool swapped_;
  bool unfinished_;
  bool cut_ = false;

  // One zstd stream runs through all compressed records, and a record may straddle two of them.
  std::shared_ptr<ZSTD_DCtx_s> zstd_;
  Buffer unpacked_;
  Bytes packed_;
  bool unpacking_ = false;
  uint64_t packed_at_ = 0;
  uint64_t allowance_ = 16 << 20;
};

}  // namespace lw::recording
