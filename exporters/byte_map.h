#pragma once

#include "exporters/markup.h"
#include "snapshot/snapshot.h"

namespace lw::html {

// A table with a column for each byte of a finding's line, and a row for each thread.
Markup byte_map(const snapshot::Finding& finding, unsigned line_size);

}  // namespace lw::html
