#include "recording/stream.h"

#include <fmt/core.h>
#include <zstd.h>

namespace lw::recording {

Error Stream::corrupt(const Record& record, const std::string& what) const {
  if (unpacking_) return input_.corrupt(packed_at_, "in compressed data, " + what);
  return input_.corrupt(input_.offset() - record.bytes.size(), what);
}

Result<> Stream::check_header(Bytes bytes) const {
  if (bytes.size() < 8) return {};
  const uint32_t type = load<uint32_t>(&bytes[0], swapped_);
  const uint16_t size = load<uint16_t>(&bytes[6], swapped_);
  if (size < 8) return corrupt({}, fmt::format("a record claims a size of {} bytes", size));
  if (type == 0 || type >= kBeyondAnyType) {
    return corrupt({}, fmt::format("no record has the type {}", type));
  }
  return {};
}

Result<Record> Stream::next_in_file() {
  Buffer& buffer = input_.buffer();
  LW_TRY(input_.want(8));
  if (buffer.waiting().size() >= 8) {
    if (unfinished_ && load<uint64_t>(buffer.waiting().data(), false) == 0) return Record{};
    LW_TRY(check_header(buffer.waiting()));
    LW_TRY(input_.want(load<uint16_t>(&buffer.waiting()[6], swapped_)));
  }
  const Record record = whole_record(buffer.waiting());
  cut_ |= record.bytes.empty() && !(buffer.waiting().empty() && unpacked_.waiting().empty());
  buffer.use(record.bytes.size());
  return record;
}

Result<Record> Stream::next_unpacked() {
  while (true) {
    LW_TRY(check_header(unpacked_.waiting()));
    if (const Record record = whole_record(unpacked_.waiting()); !record.bytes.empty()) {
      unpacked_.use(record.bytes.size());
      return record;
    }
    const std::span<std::byte> room = unpacked_.room();
    ZSTD_inBuffer from{packed_.data(), packed_.size(), 0};
    ZSTD_outBuffer to{room.data(), room.size(), 0};
    const size_t status = ::ZSTD_decompressStream(zstd_.get(), &to, &from);
    if (::ZSTD_isError(status)) return corrupt({}, ::ZSTD_getErrorName(status));
    packed_ = packed_.subspan(from.pos);
    unpacked_.fill(to.pos);
    allowance_ += from.pos * kMaxCompression;
    if (to.pos > allowance_) {
      return corrupt({}, fmt::format("the records grow more than {} times", kMaxCompression));
    }
    allowance_ -= to.pos;
    if (to.pos == 0 && from.pos == 0) return Record{};
  }
}

Result<> Stream::begin_unpacking(const Record& record) {
  Cursor body(record.body(), swapped_);
  packed_ = body.take(record.type == kCompressed2 ? body.u64() : body.left());
  if (!body.good()) return corrupt(record, "compressed data is larger than its record");
  // zstd takes a run of calls that bring it nothing for an error.
  if (packed_.empty()) return {};
  if (!zstd_) zstd_ = {::ZSTD_createDCtx(), ::ZSTD_freeDCtx};
  if (!zstd_) return system_error("cannot decompress " + input_.name(), ENOMEM);
  packed_at_ = input_.offset() - record.bytes.size();
  unpacking_ = true;
  return {};
}

Result<> Stream::follow(const Record& record, uint64_t size,
                        const std::function<void(Bytes)>& take) {
  if (unpacking_) return corrupt(record, "a record claims the bytes that follow it");
  while (size && !cut_) {
    LW_TRY(input_.want(1));
    const Bytes waiting = input_.buffer().waiting();
    const Bytes piece = waiting.first(std::min<uint64_t>(size, waiting.size()));
    if (take) take(piece);
    input_.buffer().use(piece.size());
    size -= piece.size();
    cut_ = piece.empty();
  }
  return {};
}

Result<Record> Stream::next() {
  while (true) {
    if (unpacking_) {
      const Record record = LW_TRY(next_unpacked());
      if (!record.bytes.empty()) return record;
      unpacking_ = false;
    }
    const Record record = LW_TRY(next_in_file());
    if (record.type != kCompressed && record.type != kCompressed2) return record;
    LW_TRY(begin_unpacking(record));
  }
}

}  // namespace lw::recording
