// The decoder of SPE packets, which must not care where its input is cut into pieces.
#include <cstdlib>

#include "spe/cores.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace lw::spe;
  const std::span bytes(reinterpret_cast<const std::byte*>(data), size);
  const Core core(0x410fd0c0);
  std::vector<Operation> whole;
  std::vector<Operation> pieced;
  Decoder().feed(bytes, whole);
  Decoder decoder;
  for (size_t at = 0; at < size; at += 3) {
    decoder.feed(bytes.subspan(at, std::min<size_t>(3, size - at)), pieced);
  }
  if (whole.size() != pieced.size()) std::abort();
  for (size_t i = 0; i < whole.size(); ++i) {
    if (core.data_src(whole[i]) != core.data_src(pieced[i]) || whole[i].pc != pieced[i].pc) {
      std::abort();
    }
  }
  return 0;
}
