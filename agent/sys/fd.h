#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <memory>
#include <utility>

#include "sys/result.h"

namespace lw {

// Owns a file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd() {
    if (fd_ >= 0) ::close(fd_);
  }

  [[nodiscard]] int get() const { return fd_; }
  // Leaves closing it to the caller.
  [[nodiscard]] int release() { return std::exchange(fd_, -1); }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

struct Unmap {
  size_t size;
  void operator()(std::byte* start) const { ::munmap(start, size); }
};

// Owns a range made by mmap.
using Mapped = std::unique_ptr<std::byte, Unmap>;

inline Result<Mapped> map_shared(int fd, size_t size, size_t offset = 0) {
  void* start = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, off_t(offset));
  if (start == MAP_FAILED) return system_error("cannot map a buffer of the kernel");
  return Mapped(static_cast<std::byte*>(start), Unmap{size});
}

}  // namespace lw
