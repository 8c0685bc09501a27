#pragma once

#include "recording/replay.h"
#include "snapshot/name_book.h"

namespace lw::recording {

// Puts the lines that may be contended into the profile, each with all its uses. Of very many
// lines that would form one finding, the least costly go in as one sum, unless `show_all` is set.
void gather(const Log& log, const Replayed& replayed, NameBook& names, bool show_all,
            Profile& profile);

}  // namespace lw::recording
