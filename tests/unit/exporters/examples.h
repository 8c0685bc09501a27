#pragma once

#include <string>

#include "snapshot/snapshot.h"

namespace lw::examples {

// The false sharing of Stats.requests and Stats.errors, as each kind of source sees it.
snapshot::Snapshot timer();
snapshot::Snapshot hardware();

// Every field filled at random, every string from hostile_text.
snapshot::Snapshot random(unsigned seed);
std::string hostile_text(unsigned seed);

}  // namespace lw::examples
