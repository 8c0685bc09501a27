// Two builds of this file put different things at the same addresses, one after the other.
//   first SECONDS exec|pid SECOND            both are programs
//   first SECONDS dlclose|remap|overwrite FIRST.so SECOND.so
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../workloads/workload.h"

#ifdef SECOND
#define OWN(name) second_##name
#define SKIPPED 4
#else
#define OWN(name) first_##name
#define SKIPPED 1
#endif

struct OWN(pair) {
  alignas(64) uint64_t skipped[SKIPPED];
  uint64_t left;
  uint64_t right;
};
static struct OWN(pair) OWN(global);

static void* OWN(left)(void* memory) {
  struct OWN(pair)* pair = memory;
  while (running()) __atomic_fetch_add(&pair->left, 1, __ATOMIC_RELAXED);
  return nullptr;
}

static void* OWN(right)(void* memory) {
  struct OWN(pair)* pair = memory;
  while (running()) __atomic_fetch_add(&pair->right, 1, __ATOMIC_RELAXED);
  return nullptr;
}

// In `memory`, or else in the global. Returns where.
void* contend(char** argv, void* memory) {
  if (!memory) memory = &OWN(global);
  begin(2, argv);
  const pthread_t threads[] = {spawn(0, OWN(left), memory), spawn(1, OWN(right), memory)};
  join(threads[0]);
  join(threads[1]);
  return memory;
}

static void* contend_in(void* library, char** argv, void* memory) {
  require(library != nullptr, "dlopen");
  memory = ((__typeof__(&contend))dlsym(library, "contend"))(argv, memory);
  dlclose(library);
  return memory;
}

// As that process id, unless it is 0.
static pid_t run_as(pid_t pid, char* program, char* seconds) {
  struct clone_args how = {
      .exit_signal = SIGCHLD, .set_tid = pid ? (uintptr_t)&pid : 0, .set_tid_size = pid != 0};
  const pid_t child = (pid_t)syscall(SYS_clone3, &how, sizeof how);
  if (child == 0) _exit(execl(program, program, seconds, nullptr));
  require(child > 0 && waitpid(child, nullptr, 0) == child, "clone3");
  return child;
}

int main(int argc, char** argv) {
  const char* mode = argc > 2 ? argv[2] : "";
  if (argc == 2 || strcmp(mode, "exec") == 0) {
    contend(argv, nullptr);
    return argc == 2 ? 0 : execl(argv[3], argv[3], argv[1], nullptr);
  }
  if (strcmp(mode, "pid") == 0) return !run_as(run_as(0, argv[0], argv[1]), argv[3], argv[1]);

  void* early = strcmp(mode, "remap") == 0 ? dlopen(argv[4], RTLD_NOW) : nullptr;
  char* where = contend_in(dlopen(argv[3], RTLD_NOW), argv, nullptr);
  if (early) {
    char* page = where - (uintptr_t)where % 4096;
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
    require(mmap(page, 4096, PROT_READ | PROT_WRITE, flags, -1, 0) == page, "mmap");
    return !contend_in(early, argv, where);
  }
  if (strcmp(mode, "overwrite") == 0) {
    const int to = open(argv[3], O_WRONLY | O_TRUNC);
    require(sendfile(to, open(argv[4], O_RDONLY), nullptr, 1 << 20) > 0, "sendfile");
    argv[4] = argv[3];
  }
  require(contend_in(dlopen(argv[4], RTLD_NOW), argv, nullptr) == where, "the same address");
  return 0;
}
