// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// The maps of ticks and traps, which the loader finds on every architecture.
#pragma once

#include "common.bpf.h"
#include "registers.h"

struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
  __uint(max_entries, 4096);
} ring SEC(".maps");

MAPPED_ARRAY(recipes, struct lw_recipe, LW_RECIPES);

struct lw_burst burst = {};
