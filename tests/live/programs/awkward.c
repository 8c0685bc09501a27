// awkward SECONDS MODE: false sharing in circumstances that make it hard to name.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../../workloads/workload.h"

struct Pair {
  uint64_t left;
  uint64_t right;
};

static void bump_left(struct Pair* pair) {
  __atomic_fetch_add(&pair->left, 1, __ATOMIC_RELAXED);
}

static void bump_right(struct Pair* pair) {
  __atomic_fetch_add(&pair->right, 1, __ATOMIC_RELAXED);
}

// Both threads make the kernel count references to one open file.
static void use_file(struct Pair* pair) {
  fcntl((int)pair->left, F_GETFL);
}

typedef void Step(struct Pair*);
static Step* steps[2] = {bump_left, bump_right};
static struct Pair* shared;

static void* work(void* side) {
  prctl(PR_SET_NAME, side ? "<script>x()" : "\033[2J\033]0;\a\n\xff");
  while (running()) steps[side != nullptr](shared);
  return nullptr;
}

static void compile_steps(void) {
  // lock incq OFFSET(%rdi); nop; ret
  const uint8_t code[2][16] = {{0xf0, 0x48, 0xff, 0x47, 0, 0x90, 0xc3},
                               {0xf0, 0x48, 0xff, 0x47, 8, 0x90, 0xc3}};
  char* page = mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(page != MAP_FAILED, "mmap");
  memcpy(page + 64, code, sizeof code);
  require(mprotect(page, 4096, PROT_READ | PROT_EXEC) == 0, "mprotect");
  for (int side = 0; side < 2; side++) steps[side] = (Step*)(page + 64 + side * sizeof code[0]);
}

static void write_map(const char* path) {
  FILE* map = fopen(path, "wx");
  require(map != nullptr, "fopen");
  fprintf(map, "%lx 10 jit_left\n%lx 10 jit_right\n", (uintptr_t)steps[0], (uintptr_t)steps[1]);
  fclose(map);
}

int main(int argc, char** argv) {
  const char* mode = argv[argc - 1];
  begin(argc - 1, argv);
  shared = allocate(sizeof *shared);
  char map[32];
  snprintf(map, sizeof map, "/tmp/perf-%d.map", getpid());

  if (strcmp(mode, "deleted") == 0) require(unlink(argv[0]) == 0, "unlink");
  if (strncmp(mode, "jit", 3) == 0) compile_steps();
  if (strcmp(mode, "jit-map-first") == 0) write_map(map);
  if (strcmp(mode, "jit-fifo") == 0) require(mkfifo(map, 0600) == 0, "mkfifo");
  if (strcmp(mode, "kernel") == 0) {
    shared->left = open(argv[0], O_RDONLY);
    steps[0] = steps[1] = use_file;
  }
  const pthread_t threads[] = {spawn(0, work, nullptr), spawn(1, work, shared)};
  join(threads[0]);
  join(threads[1]);
  if (strcmp(mode, "jit-map-last") == 0) write_map(map);
  return 0;
}
