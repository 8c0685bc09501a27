#include "recording/input.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <cstdlib>

#include "sys/files.h"

namespace lw::recording {

std::span<std::byte> Buffer::room() {
  data_.resize(128 << 10);
  std::memmove(data_.data(), data_.data() + begin_, end_ - begin_);
  end_ -= std::exchange(begin_, 0);
  return std::span(data_).subspan(end_);
}

Result<Input> Input::open(Fd fd, std::string name, std::string_view head) {
  struct stat status{};
  if (::fstat(fd.get(), &status) != 0) return system_error("cannot read " + name);
  Input input;
  input.fd_ = std::move(fd);
  input.name_ = std::move(name);
  if (S_ISREG(status.st_mode)) {
    input.size_ = status.st_size;
    return input;
  }
  const std::span<std::byte> room = input.buffer_.room();
  if (head.size() > room.size()) return Error{"too much of " + input.name_ + " was read ahead"};
  std::ranges::copy(std::as_bytes(std::span(head)), room.begin());
  input.buffer_.fill(head.size());
  input.read_to_ = head.size();
  return input;
}

Result<> Input::want(size_t count) {
  while (buffer_.waiting().size() < count && read_to_ < limit_) {
    const std::span<std::byte> room = buffer_.room();
    const size_t most = std::min<uint64_t>(room.size(), limit_ - read_to_);
    const ssize_t got = size_ ? ::pread(fd_.get(), room.data(), most, off_t(read_to_))
                              : ::read(fd_.get(), room.data(), most);
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) return system_error("cannot read " + name_);
    if (got == 0) break;
    buffer_.fill(got);
    read_to_ += got;
  }
  return {};
}

void Input::confine(uint64_t offset, uint64_t limit) {
  buffer_.use(buffer_.waiting().size());
  limit_ = std::min(limit, *size_);
  read_to_ = std::min(offset, limit_);
}

Result<std::vector<std::byte>> Input::read_at(uint64_t offset, uint64_t count) const {
  std::vector<std::byte> bytes(offset < *size_ ? std::min(count, *size_ - offset) : 0);
  if (bytes.empty()) return bytes;
  const ssize_t got = ::pread(fd_.get(), bytes.data(), bytes.size(), off_t(offset));
  if (got < 0) return system_error("cannot read " + name_);
  bytes.resize(got);
  return bytes;
}

Result<> Input::spool() {
  const char* chosen = std::getenv("TMPDIR");
  const std::string directory = chosen && *chosen ? chosen : "/tmp";
  const auto failure = [&](int code) {
    Error error = system_error(fmt::format("cannot copy {} to {}", name_, directory), code);
    error.fix = "Name the file itself, or set TMPDIR to a folder with room for it";
    return error;
  };
  std::string path = directory + "/linewatch-XXXXXX";
  Fd copy(::mkostemp(path.data(), O_CLOEXEC));
  if (!copy) return failure(errno);
  ::unlink(path.c_str());
  while (true) {
    LW_TRY(want(1));
    const Bytes bytes = buffer_.waiting();
    if (bytes.empty()) break;
    const Result<> written =
        write_all(copy.get(), {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
    if (!written) return failure(written.error().code);
    buffer_.use(bytes.size());
  }
  fd_ = std::move(copy);
  size_ = std::exchange(read_to_, 0);
  return {};
}

Error Input::corrupt(uint64_t offset, const std::string& what) const {
  return {
      .message = fmt::format("{} is corrupt at offset {} ({:#x}): {}", name_, offset, offset, what),
      .fix = "Copy or record it again"};
}

}  // namespace lw::recording
