#pragma once

#include <string>
#include <vector>

#include "naming/child/binary.h"
#include "naming/names.h"

namespace lw::naming {

struct SourceFrame {
  Frame frame;
  bool library = false;
  std::string_view language;
};

// The functions, inlined or not, that the code at `address` is in, innermost first. Never empty.
std::vector<SourceFrame> frames_at(Binary& binary, uint64_t address);

// Whether a function, or an inlined instance of one, is library code.
bool is_library_function(const Die& function);

// Sets the site, its language, and the user's own callers. `calls` has the frames_at of the access,
// then those of each call that led to it.
void choose_site(const std::vector<std::vector<SourceFrame>>& calls, Names& names);

}  // namespace lw::naming
