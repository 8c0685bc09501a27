#include "snapshot/name_book.h"

#include <algorithm>

namespace lw {
namespace {

constexpr size_t kMaxEntries = 8192;
constexpr size_t kMaxCodeEntries = 3000;  // besides those
constexpr uint64_t kNoData = UINT64_MAX;
constexpr uint64_t kLargestTlsBlock = 1 << 20;

// On x86-64 a thread's own variables lie just below its thread pointer.
std::optional<int64_t> tls_offset(const Line& line, const Use& use) {
  std::optional<int64_t> nearest;
  const uint64_t address = use.address + use.offset;
  for (const Use& other : line.uses) {
    const uint64_t distance = other.thread_pointer - address;
    if (other.process == use.process && distance > 0 && distance < kLargestTlsBlock) {
      nearest = std::max(nearest.value_or(INT64_MIN), -int64_t(distance));
    }
  }
  return nearest;
}

}  // namespace

NameBook::Key NameBook::key_of(const Line& line, const Use& use, bool with_stack) {
  // Heap objects are named by the code that uses them, so a thousand of them share one answer.
  const bool by_place = with_stack || line.place.region != Region::heap ||
                        use.thread_pointer - use.address < kLargestTlsBlock;
  const bool by_process = with_stack || !use.code.file;
  return {use.code.file.get(),
          use.code.offset,
          line.place.file.get(),
          (by_place ? line.place.offset : 0) + use.offset,
          use.size,
          by_process ? use.process.get() : nullptr,
          with_stack};
}

void NameBook::ask(const Line& line, const Use& use, std::optional<Stack> stack) {
  const Key key = key_of(line, use, stack.has_value());
  if (entries_.size() - code_entries_ >= kMaxEntries || entries_.contains(key)) return;
  DataPlace data = line.place;
  data.offset += use.offset;
  entries_[key] = {namer_.ask({.pid = use.process->pid,
                               .program = use.process->program,
                               .code = use.code,
                               .data = data,
                               .address = use.address + use.offset,
                               .size = use.size,
                               .tls_offset = tls_offset(line, use),
                               .stack = std::move(stack)}),
                   use.process, use.code.file, data.file};
}

const Names* NameBook::answer_of(const Key& key) {
  const auto entry = entries_.find(key);
  if (entry == entries_.end()) return nullptr;
  entry->second.used = true;
  const std::shared_future<Names>& answer = entry->second.answer;
  if (answer.wait_for(0s) == std::future_status::ready) return &answer.get();
  if (missed_) missed_->push_back(answer);
  return nullptr;
}

const Names* NameBook::find(const Line& line, const Use& use) {
  // An earlier answer for the same place would be about what the file held before.
  for (const FileRef& file : {use.code.file, line.place.file}) {
    if (file && file->rewritten_at() && use.last_seen > file->rewritten_at()) return nullptr;
  }
  const Key with_stack = key_of(line, use, true);
  if (entries_.contains(with_stack)) return answer_of(with_stack);
  ask(line, use, std::nullopt);
  return answer_of(key_of(line, use, false));
}

const Names* NameBook::find_code(const ProcessRef& process, const CodePlace& code) {
  const Key key{code.file.get(),
                code.offset,
                nullptr,
                kNoData,
                0,
                code.file ? nullptr : process.get(),
                false};
  if (code_entries_ < kMaxCodeEntries && !entries_.contains(key)) {
    ++code_entries_;
    entries_[key] = {namer_.ask({.pid = process->pid, .code = code, .code_only = true}), process,
                     code.file};
  }
  return answer_of(key);
}

void NameBook::add_stack(const Line& line, const Use& use, Stack stack) {
  ask(line, use, std::move(stack));
}

const Names* NameBook::with_data(const Names& names, const DataName& data) {
  const auto [entry, fresh] = amended_.try_emplace({&names, &data}, names);
  if (fresh) entry->second.data = data;
  return &entry->second;
}

NameBook::Answers NameBook::missed_by(const std::function<void()>& look_up) {
  missed_.emplace();
  look_up();
  return *std::exchange(missed_, std::nullopt);
}

void NameBook::forget_if(const std::function<bool(Entry&)>& test) {
  amended_.clear();
  absl::erase_if(entries_, [&](auto& entry) { return test(entry.second); });
  code_entries_ = std::ranges::count_if(
      entries_, [](const auto& entry) { return std::get<3>(entry.first) == kNoData; });
}

void NameBook::retry_jit_code() {
  forget_if([](const Entry& entry) {
    return !entry.code && (entry.answer.wait_for(0s) != std::future_status::ready ||
                           entry.answer.get().site.function.empty());
  });
}

void NameBook::sweep() {
  retry_jit_code();
  forget_if([](Entry& entry) { return !std::exchange(entry.used, false); });
}

}  // namespace lw
