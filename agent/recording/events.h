#pragma once

#include <string>
#include <vector>

#include "recording/contents.h"

namespace lw::recording {

// What a recording's events can measure, and what their samples mean.
struct Events {
  static constexpr uint32_t kNotOfMemory = -1;

  // Those with one name count as one, as do a hybrid's.
  struct Event {
    std::string name;
    std::string encoding;
    unsigned fields = 0;
    unsigned ops = 0;
    unsigned frequency = 0;
  };
  struct Meaning {
    uint64_t data_src = 0;
    uint32_t event = kNotOfMemory;
  };

  std::string source;
  std::vector<Event> events;  // those of memory
  std::vector<Meaning> acts;
  unsigned fields = 0;  // of any event
  unsigned ops = 0;
  bool has_samples = false;
};

Events interpret(const Contents& contents);

}  // namespace lw::recording
