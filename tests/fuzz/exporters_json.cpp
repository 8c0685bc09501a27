// The reader of saved reports, and the renderers on whatever it lets through.
#include <cstdlib>
#include <sstream>

#include "exporters/columns.h"
#include "exporters/html.h"
#include "exporters/json.h"
#include "exporters/text.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto run = lw::parse_json({reinterpret_cast<const char*>(data), size});
  if (!run) return 0;
  const lw::Comparison comparison = lw::compare(*run, *run);
  std::istringstream text(lw::render_text(*run, &comparison));
  for (std::string line; std::getline(text, line);) {
    if (lw::display_width(line) > 100 || line.find('\x1b') != std::string::npos) std::abort();
  }
  const auto again = lw::parse_json(lw::render_json(*run, &comparison));
  if (!again || lw::render_html(*again) != lw::render_html(*run)) std::abort();
  return 0;
}
