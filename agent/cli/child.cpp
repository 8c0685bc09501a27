#include "cli/child.h"

#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

namespace lw::cli {

Result<Child> Child::fork(const std::vector<std::string>& command, bool stdout_to_stderr) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);

  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return system_error("cannot start " + command[0]);
  }
  Child child;
  child.name_ = command[0];
  child.socket_ = Fd(ends[0]);
  const Fd theirs(ends[1]);
  child.pid_ = ::fork();
  if (child.pid_ < 0) return system_error("cannot start " + command[0]);
  if (child.pid_ > 0) {
    std::signal(SIGCHLD, SIG_DFL);  // if our parent ignored it, the status would be lost
    return child;
  }

  ::close(child.socket_.get());
  char go = 0;
  if (TEMP_FAILURE_RETRY(::read(theirs.get(), &go, 1)) == 1) {
    if (stdout_to_stderr) ::dup2(STDERR_FILENO, STDOUT_FILENO);
    ::execvp(words[0], words.data());
    const int code = errno;
    ::send(theirs.get(), &code, sizeof(code), MSG_NOSIGNAL);
  }
  ::_exit(1);
}

Result<> Child::start() {
  ::send(socket_.get(), "g", 1, MSG_NOSIGNAL);
  int code = 0;  // a successful exec closes the other end
  if (TEMP_FAILURE_RETRY(::read(socket_.get(), &code, sizeof(code))) != sizeof(code)) return {};
  (void)wait();
  Error error = system_error("cannot run " + name_, code);
  if (code == ENOENT) {
    error.fix = name_.find('/') == std::string::npos
                    ? "Give its path, such as ./" + name_ + "; sudo has a PATH of its own"
                    : "Check the path, and the interpreter if it is a script";
  }
  if (code == EACCES) error.fix = "Give a program that may be executed (chmod +x)";
  return error;
}

int Child::wait() const {
  int status = 0;
  TEMP_FAILURE_RETRY(::waitpid(pid_, &status, 0));
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace lw::cli
