#include "spe/schedule.h"

namespace lw::spe {
namespace {

// The latest entry that is not after the time, or else the earliest: the two clocks that are
// compared here may differ a little.
const Schedule::Task* as_of(const auto& history, uint32_t id, uint64_t time) {
  const auto after = history.upper_bound(std::pair(id, time));
  if (after != history.begin() && std::prev(after)->first.first == id) {
    return &std::prev(after)->second;
  }
  return after != history.end() && after->first.first == id ? &after->second : nullptr;
}

}  // namespace

void Schedule::add_thread(uint64_t time, Task task) {
  const Task* known = as_of(threads_, task.tid, time);
  if (!known || known->pid != task.pid) threads_[{task.tid, time}] = task;
}

void Schedule::add_turn(uint32_t cpu, uint64_t time, Task task) {
  // A thread that has been reaped has no ids for its last switch.
  if (task.pid != uint32_t(-1)) add_thread(time, task);
  turns_[{cpu, time}] = task;
}

void Schedule::add_switch(uint32_t cpu, uint64_t time, bool leaves, Task task,
                          std::optional<Task> other) {
  const std::optional<Task> before = leaves ? task : other;
  const std::optional<Task> after = leaves ? other : task;
  if (before && !as_of(turns_, cpu, time)) add_turn(cpu, 0, *before);
  if (after) add_turn(cpu, time, *after);
}

Schedule::Task Schedule::find(uint32_t cpu, uint64_t time, std::optional<uint32_t> context) const {
  // In a pid namespace, the hardware's id is one that nobody else has told of.
  const Task* task = context ? as_of(threads_, *context, time) : nullptr;
  if (!task) task = as_of(turns_, cpu, time);
  return task ? *task : Task{.tid = context.value_or(-1)};
}

Schedule Schedule::since(uint32_t cpu, uint64_t time) const {
  Schedule rest;
  if (const Task* running = as_of(turns_, cpu, time)) rest.add_turn(cpu, 0, *running);
  for (auto turn = turns_.upper_bound({cpu, time});
       turn != turns_.end() && turn->first.first == cpu; ++turn) {
    rest.add_turn(cpu, turn->first.second, turn->second);
  }
  return rest;
}

}  // namespace lw::spe
