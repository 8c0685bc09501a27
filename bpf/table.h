// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// One CPU's counts of hardware samples between two drains. Builds as BPF C and as C++.
#pragma once

#include "program.h"

#define LW_ROWS 384
#define LW_ROW_PROBES 24
#define LW_ROWS_A_BIT 8
#define LW_SETS 64
#define LW_WAYS 8
#define LW_CODE_BYTES 16

#define LW_EVENT_SHIFT 48

// The counters that show a line moving from one CPU's cache to another's.
#define LW_TRANSFERS \
  (LW_BIT(LOCAL_HITM) | LW_BIT(REMOTE_HITM) | LW_BIT(LOCAL_PEER) | LW_BIT(REMOTE_PEER))

// The exact counters. Samples of one cgroup, event, class and slots share a row, so that a sample
// costs one update however many counters its class names.
struct lw_row {
  __u64 key;  // the class, with the event at LW_EVENT_SHIFT; 0 if the row is free
  __u64 cgroup;
  __u64 periods;
  __u64 latency;
  __u64 cost;  // latency times period
  __u32 samples;
  __u32 pid;  // of one member, to find the cgroup's path by; with LW_DETAILED, of all
  __u32 buckets[LW_BUCKETS];
  __u32 slots;  // the filters that kept them
};

// The samples of one thread, instruction, address, data_src and slots.
struct lw_entry {
  struct lw_sample sample;  // the first of them, but `period` is the sum
  __u64 last_time;
  __u64 latency;
  __u64 cost;
  __u32 samples;
  __u32 slots;
  __u8 code[LW_CODE_BYTES];  // at the instruction; zeros if unreadable
};

// One cache line that says what a set's entries hold.
struct lw_set {
  __u32 tags[LW_WAYS];
  __u32 ranks[LW_WAYS];  // the lowest is evicted first; 0 if the way is free
};

struct lw_table {
  __u64 taken;
  __u64 filtered;
  __u64 rows_full;  // samples lost for want of a row
  __u64 evicted;    // counted samples that left the entries
  __u64 used_rows;  // a bit for each LW_ROWS_A_BIT, so that the drain need not touch them all
  __u64 unused[3];
  struct lw_set sets[LW_SETS];
  struct lw_row rows[LW_ROWS];
  struct lw_entry entries[LW_SETS * LW_WAYS];
};

LW_INLINE __u64 lw_mix(__u64 hash, __u64 word) {
  hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
  return hash ^ (hash >> 32);
}

LW_INLINE void lw_add_to_row(struct lw_row* row, const struct lw_sample* sample) {
  __u64 bucket = lw_bucket(sample->latency);
  LW_OPAQUE(bucket);
  if (bucket < LW_BUCKETS) row->buckets[bucket]++;
  row->samples++;
  row->periods += sample->period;
  row->latency += sample->latency;
  row->cost += sample->latency * sample->period;
}

// Returns 0 if no row was free.
LW_INLINE int lw_count(struct lw_table* table, const struct lw_sample* sample, __u64 sample_class,
                       __u32 slots) {
  const __u64 key = sample_class | (__u64)sample->event << LW_EVENT_SHIFT;
  const __u64 pid_mask = (__u32)((__s32)slots >> 31);  // LW_DETAILED, without a branch
  const __u64 kept_by = (sample->pid & pid_mask) << 32 | slots;
  const __u32 hash = lw_mix(lw_mix(lw_mix(0, key), sample->cgroup), kept_by);
  const __u64 first = (__u64)hash * (LW_ROWS - LW_ROW_PROBES + 1) >> 32;
  for (__u64 probe = 0; probe < LW_ROW_PROBES; probe++) {
    __u64 index = first + probe;
    LW_OPAQUE(index);
    if (index >= LW_ROWS) break;
    struct lw_row* row = &table->rows[index];
    __u64 differs = (row->key ^ key) | (row->cgroup ^ sample->cgroup) |
                    (((row->pid & pid_mask) << 32 | row->slots) ^ kept_by);
    LW_OPAQUE(differs);
    if (row->key && differs) continue;

    table->used_rows |= 1ULL << index / LW_ROWS_A_BIT;
    row->key = key;
    row->cgroup = sample->cgroup;
    row->pid = sample->pid;
    row->slots = slots;
    lw_add_to_row(row, sample);
    return 1;
  }
  table->rows_full++;
  return 0;
}

// The way with this tag, or else the one to evict: the lowest rank, ties taken in turn.
LW_INLINE __u64 lw_way(const struct lw_set* set, __u32 tag, __u64 turn) {
  // The minimum of (rank, turn), without branches for the verifier to follow one by one.
  __u64 best = 1ULL << 40;
  for (__u64 way = 0; way < LW_WAYS; way++) {
    __u64 differs = 0 - (__u64)(set->tags[way] ^ tag);
    LW_OPAQUE(differs);
    const __u64 score =
        ((set->ranks[way] + 1ULL) * (differs >> 63)) * LW_WAYS + (way - turn) % LW_WAYS;
    __u64 gain = score - best;
    LW_OPAQUE(gain);
    best += gain & (__u64)((__s64)gain >> 63);
  }
  return (best + turn) % LW_WAYS;
}

// Adds the sample to its entry. A flood of lines seen once only evicts others like it, because
// every repeat raises a rank. Returns the entry if it is new, for the caller to add the code.
LW_INLINE struct lw_entry* lw_record(struct lw_table* table, const struct lw_sample* sample,
                                     __u64 sample_class, __u32 slots) {
  const __u64 bucket = slots & LW_DETAILED ? lw_bucket(sample->latency) : 0;
  const __u64 hash =
      lw_mix(lw_mix(lw_mix(lw_mix(bucket << 32 | slots, sample->tid), sample->ip), sample->addr),
             sample->data_src ^ (__u64)sample->event << 56);
  const __u32 tag = (hash >> 32) | 1;
  __u64 set_index = hash % LW_SETS;
  struct lw_set* set = &table->sets[set_index];
  __u64 way = lw_way(set, tag, table->taken);
  LW_OPAQUE(way);
  way %= LW_WAYS;
  // The compiler adds with an OR, after which older verifiers know no bounds.
  __u64 entry_index = set_index * LW_WAYS + way;
  LW_OPAQUE(entry_index);
  struct lw_entry* entry = &table->entries[entry_index % (LW_SETS * LW_WAYS)];

  const int is_new = set->tags[way] != tag || entry->sample.addr != sample->addr ||
                     entry->sample.ip != sample->ip || entry->sample.tid != sample->tid ||
                     entry->slots != slots;
  if (is_new) {
    if (set->ranks[way]) table->evicted += entry->samples;
    set->tags[way] = tag;
    set->ranks[way] = 0;
    entry->sample = *sample;
    entry->slots = slots;
    entry->sample.period = entry->samples = entry->latency = entry->cost = 0;
  }
  set->ranks[way] += sample_class & LW_TRANSFERS ? 4 : 1;
  entry->last_time = sample->time;
  entry->samples++;
  entry->sample.period += sample->period;
  entry->latency += sample->latency;
  entry->cost += sample->latency * sample->period;
  return is_new ? entry : (struct lw_entry*)0;
}
