#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "recording/bytes.h"
#include "sys/fd.h"

namespace lw::recording {

// Bytes that have been read and not yet used. It has room for two records of the largest size.
class Buffer {
 public:
  [[nodiscard]] Bytes waiting() const { return {data_.data() + begin_, end_ - begin_}; }
  void use(size_t count) { begin_ += count; }
  // Moves the waiting bytes to the front.
  std::span<std::byte> room();
  void fill(size_t count) { end_ += count; }

 private:
  std::vector<std::byte> data_;
  size_t begin_ = 0;
  size_t end_ = 0;
};

// A file or a pipe. It is read and never mapped, since it may shrink under us.
class Input {
 public:
  // `head` is what has been read from `fd` already.
  static Result<Input> open(Fd fd, std::string name, std::string_view head = {});

  // Reads on until so many bytes wait, or to the end.
  Result<> want(size_t count);
  // Goes on from `offset`, and ends at `limit`. Only for files.
  void confine(uint64_t offset, uint64_t limit);
  // Fewer bytes where the file ends. Only for files.
  [[nodiscard]] Result<std::vector<std::byte>> read_at(uint64_t offset, uint64_t count) const;
  // Turns a pipe of which nothing has been used into a file.
  Result<> spool();

  [[nodiscard]] Buffer& buffer() { return buffer_; }
  // Of the first byte that waits.
  [[nodiscard]] uint64_t offset() const { return read_to_ - buffer_.waiting().size(); }
  // Unknown for a pipe.
  [[nodiscard]] std::optional<uint64_t> size() const { return size_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] Error corrupt(uint64_t offset, const std::string& what) const;

 private:
  Fd fd_;
  std::string name_;
  std::optional<uint64_t> size_;
  Buffer buffer_;
  uint64_t read_to_ = 0;
  uint64_t limit_ = UINT64_MAX;
};

}  // namespace lw::recording
