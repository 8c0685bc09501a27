#pragma once

#include "filter/compile.h"
#include "recording/events.h"
#include "snapshot/symbols.h"

namespace lw::recording {

// A --filter, as a recording's samples meet it.
class Picker {
 public:
  // Refuses a filter that needs what the recording lacks.
  static Result<Picker> open(const filter::Expression& filter, const Contents& contents,
                             const Events& events, Namer& namer);

  // It waits for the symbols of a file that it meets for the first time.
  bool keeps(const lw_sample& sample, const Process& process);
  void add_notes(std::vector<std::string>& notes) const { symbols_.add_notes(notes); }

 private:
  Picker(filter::Compiled compiled, Namer& namer)
      : compiled_(std::move(compiled)), symbols_(namer, compiled_.symbols) {}

  filter::Compiled compiled_;
  SymbolFinder symbols_;
};

}  // namespace lw::recording
