#pragma once

#include <sys/types.h>

#include <ctime>
#include <string>

#include "process/place.h"
#include "sys/fd.h"
#include "sys/files.h"

// Opens the files of watched processes, for reading. Only regular files are ever opened, but a
// file system can still keep any of these calls waiting.
namespace lw::naming {

// What is needed to reach a process's files, even after it has exited.
struct Process {
  int pid = 0;
  bool found = false;  // if not, the rest describes our own root and pid namespace
  Fd root;
  int inner_pid = 0;  // in its own pid namespace
  uid_t owner = 0;
  time_t started = 0;
};

Process find_process(const Roots& roots, int pid);

// The very file that the process mapped.
Result<Fd> open_mapped(const Roots& roots, const Process& process, const File& file);
// An ELF file at a path that another file names, inside the process's root.
Result<Fd> open_debug_file(const Process& process, const std::string& path);
// Files at our own paths.
Result<Fd> open_elf(const std::string& path);
Result<Fd> open_regular(const std::string& path);
Result<Fd> open_perf_map(const Process& process);
Result<Fd> open_kallsyms(const Roots& roots);

}  // namespace lw::naming
