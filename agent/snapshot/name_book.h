#pragma once

#include <absl/container/node_hash_map.h>

#include <functional>
#include <future>
#include <optional>
#include <tuple>
#include <vector>

#include "naming/namer.h"
#include "profile/line.h"

namespace lw {

// Remembers what was asked of the namer, so that each access is named once.
class NameBook {
 public:
  using Answers = std::vector<std::shared_future<Names>>;

  explicit NameBook(Roots roots, std::shared_ptr<const Recorded> recorded = nullptr)
      : namer_(std::move(roots), {}, std::move(recorded)) {}

  // Asks if need be. Null until the answer has come. Valid until the next sweep.
  const Names* find(const Line& line, const Use& use);
  // The same for code alone.
  const Names* find_code(const ProcessRef& process, const CodePlace& code);
  // Asks again with a stack, which gives callers and often a better name.
  void add_stack(const Line& line, const Use& use, Stack stack);
  // One answer with the data name of another. Valid as long as they are.
  const Names* with_data(const Names& names, const DataName& data);
  // The answers that `look_up` found to be missing. Other views wait for others.
  Answers missed_by(const std::function<void()>& look_up);
  // A runtime may write its map of JIT code at any time, and often does as it exits.
  void retry_jit_code();
  // Forgets what has not been looked up since the last sweep.
  void sweep();

  [[nodiscard]] Namer& namer() { return namer_; }

 private:
  // The code, the data's file and offset, the size, and the process where that matters.
  using Key =
      std::tuple<const File*, uint64_t, const File*, uint64_t, uint8_t, const Process*, bool>;
  struct Entry {
    std::shared_future<Names> answer;
    // Held so that no other takes their addresses, which the key has.
    ProcessRef process;
    FileRef code;
    FileRef data;
    bool used = true;
  };

  static Key key_of(const Line& line, const Use& use, bool with_stack);
  const Names* answer_of(const Key& key);
  void ask(const Line& line, const Use& use, std::optional<Stack> stack);
  void forget_if(const std::function<bool(Entry&)>& test);

  Namer namer_;
  absl::node_hash_map<Key, Entry> entries_;
  size_t code_entries_ = 0;  // those that find_code made
  absl::node_hash_map<std::pair<const Names*, const DataName*>, Names> amended_;
  std::optional<Answers> missed_;  // during missed_by
};

}  // namespace lw
