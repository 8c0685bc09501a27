#include "spe/packets.h"

#include <algorithm>
#include <utility>

namespace lw::spe {
namespace {

constexpr uint8_t kPadding = 0x00;
constexpr uint8_t kEnd = 0x01;
constexpr uint8_t kTimestamp = 0x71;
constexpr uint64_t kTopByte = 0xffULL << 56;

bool is_prefix(uint8_t header) {
  return (header & 0xfc) == 0x20;
}
bool is_address(uint8_t header) {
  return (header & 0xf8) == 0xb0;
}
bool is_counter(uint8_t header) {
  return (header & 0xf8) == 0x98;
}
bool is_operation(uint8_t header) {
  return (header & 0xfc) == 0x48;
}
bool is_context(uint8_t header) {
  return (header & 0xfc) == 0x64;
}
bool is_events(uint8_t header) {
  return (header & 0xcf) == 0x42;
}
bool is_source(uint8_t header) {
  return (header & 0xcf) == 0x43;
}

}  // namespace

void Decoder::feed(std::span<const std::byte> bytes, std::vector<Operation>& operations) {
  for (size_t at = 0; at < bytes.size();) {
    if (have_ == size_) {
      ++position_;
      take_header(uint8_t(bytes[at++]), operations);
      continue;
    }
    const size_t count = std::min<size_t>(size_ - have_, bytes.size() - at);
    for (size_t i = 0; i < count; ++i) payload_ |= uint64_t(bytes[at + i]) << 8 * ((have_ + i) % 8);
    at += count;
    position_ += count;
    have_ += count;
    if (have_ == size_) take_packet(operations);
  }
}

void Decoder::take_header(uint8_t header, std::vector<Operation>& operations) {
  const uint8_t prefix = std::exchange(prefix_, 0);
  header_ = header;
  payload_ = have_ = size_ = 0;
  if (header == kPadding) {
    // After a prefix, it asks for alignment to 2, 4, 8 or 16 bytes.
    if (prefix) size_ = -position_ % (2U << (prefix & 3));
    return;
  }
  if (header == kEnd && !prefix) return close(&operations);
  if (is_prefix(header) && !prefix) {
    prefix_ = header;
    return;
  }
  open_ = true;
  // Every header from 0x40 on gives its payload's size, so a packet that we do not know can be
  // skipped.
  if (header < 0x40) {
    spoiled_ = true;
    return;
  }
  size_ = 1 << (header >> 4 & 3);
  index_ = (prefix & 3) << 3 | (header & 7);
  if (prefix && !is_address(header) && !is_counter(header)) header_ = kPadding;
}

void Decoder::take_packet(std::vector<Operation>& operations) {
  if (is_address(header_)) {
    take_address();
  } else if (is_counter(header_)) {
    if (index_ == 0) operation_.latency = payload_;
  } else if (is_events(header_)) {
    operation_.events = payload_;
  } else if (is_source(header_)) {
    operation_.source = payload_;
  } else if (is_context(header_)) {
    operation_.context = payload_;
  } else if (is_operation(header_) && (header_ & 3) == 1) {
    operation_.kind = payload_ & 1 ? Operation::store : Operation::load;
    // Of the extended subclass, and atomic rather than exclusive or merely ordered.
    operation_.atomic = (payload_ & 0xe6) == 0x06;
  } else if (header_ == kTimestamp) {
    operation_.timestamp = payload_;
    close(&operations);
  }
}

void Decoder::take_address() {
  constexpr unsigned kInstruction = 0;
  constexpr unsigned kData = 2;
  const uint64_t address = payload_ & ~kTopByte;
  if (index_ == kInstruction) {
    // A second one means that the record before has lost its end.
    if (has_pc_) close(nullptr);
    const unsigned level = payload_ >> 61 & 3;
    const bool in_kernel = payload_ >> 63 && (level == 1 || level == 2);
    operation_.pc = address | (in_kernel ? kTopByte : 0);
    open_ = has_pc_ = true;
  } else if (index_ == kData) {
    operation_.address = address | (address >> 52 == 0xf ? kTopByte : 0);
  }
}

void Decoder::close(std::vector<Operation>* operations) {
  if (open_ && operations && !spoiled_) {
    operations->push_back(operation_);
  } else if (open_) {
    ++damaged_;
  }
  operation_ = {};
  open_ = has_pc_ = spoiled_ = false;
}

void Decoder::end_stretch() {
  close(nullptr);
  position_ = prefix_ = size_ = have_ = 0;
}

}  // namespace lw::spe
