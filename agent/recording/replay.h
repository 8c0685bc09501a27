#pragma once

#include <optional>

#include "bpf/filter.h"
#include "bpf/table.h"
#include "profile/assess.h"
#include "recording/events.h"
#include "recording/picker.h"
#include "snapshot/breakdown.h"
#include "sys/cpus.h"

namespace lw::recording {

// Which of a recording's samples count.
struct Selection {
  lw_filter filter{.ops = LW_OP_RMW, .user = 1, .kernel = 1};
  std::vector<int> pids;  // with the children that they start; empty for all
  std::optional<CpuList> cpus;
  std::optional<std::string> cgroup;  // with those below it
};

// A recording's samples in terms of processes, code and lines.
struct Replayed {
  // An act at a place in the code.
  struct Deed {
    CodePlace code;
    uint64_t ip = 0;
    uint64_t sample_class = 0;
    uint64_t period = 0;  // the part that a sample has no room for
    uint32_t site = 0;    // the number of `code`
    lw_op op = LW_OP_LOAD;
  };
  struct Thread {
    ProcessRef process;
    int tid = 0;
    uint64_t cgroup = 0;
    double weight = 0;
  };
  struct Actor {
    uint32_t thread = 0;
    uint32_t cpu = 0;  // its place in `cpus`
  };
  // A range of addresses that mean the same, as seen from address 0.
  struct Area {
    DataPlace place;
    LineId id;
    FileRef file;        // keeps that of the id alive
    uint32_t space = 0;  // the number of the id's process and file
  };
  struct LineKey {
    uint64_t space;
    uint64_t start;
  };
  struct LineSum {
    double weight = 0;
    uint32_t samples = 0;
    uint32_t transfers = 0;
    uint32_t tid = 0;  // the latest
    bool modified = false;
    bool several_threads = false;
  };
  struct RowKey {
    uint64_t sample_class;
    uint64_t event;
  };

  Tracker tracker;
  Means means;
  bool by_latency = false;  // else each sample weighs 1
  unsigned line_size = 64;

  std::vector<Deed> deeds;
  size_t sites = 0;
  std::vector<Thread> threads;
  std::vector<Actor> actors;
  Index<uint64_t> cpus;
  std::vector<Area> areas;
  Index<LineKey, LineSum> lines;
  std::vector<Turns> turns;  // by line, where the events report no transfers
  Index<RowKey, lw_row> rows;
  uint64_t filtered = 0;

  [[nodiscard]] double weight_of(uint32_t latency, uint64_t period) const {
    return by_latency ? double(latency) * double(int64_t(period & INT64_MAX)) : 1;
  }
};

// What looks at every sample that is selected. Most reports have neither.
struct Onlookers {
  Picker* picker = nullptr;
  Breakdown* breakdown = nullptr;
};

// Goes through samples and changes in the order of time, and rewrites each sample.
Result<Replayed> replay(Contents& contents, const Events& events, const Selection& selection,
                        unsigned line_size, Onlookers onlookers);

}  // namespace lw::recording
