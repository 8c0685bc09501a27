#include "exporters/byte_map.h"

#include <fmt/core.h>

#include <algorithm>

#include "exporters/lanes.h"
#include "exporters/schema.h"
#include "exporters/words.h"

namespace lw::html {
namespace {

using snapshot::Access;

constexpr unsigned kMaxLineSize = 128;
constexpr unsigned kWord = 8;

using Byte = Lane::Byte;
using Bytes = std::vector<Byte>;

Markup empty_cell(size_t offset) {
  return tag("td", {{"class", offset % kWord ? "" : "word"}}, {});
}

Markup lane_cells(const Bytes& bytes) {
  static constexpr std::array kLetters = {"", "R", "W", "RW"};
  Markup cells;
  for (size_t start = 0, end = 1; start < bytes.size(); start = end++) {
    const Byte& byte = bytes[start];
    if (!byte.ops) {
      cells += empty_cell(start);
      continue;
    }
    while (end < bytes.size() && bytes[end].ops == byte.ops && !bytes[end].starts) ++end;
    const std::string_view op = schema::name_of(static_cast<lw_op>(byte.ops));
    const std::string size = byte.unsized ? "size unknown" : words::count(end - start, "byte");
    cells += tag("td",
                 {{"class", op},
                  {"colspan", std::to_string(end - start)},
                  {"title", fmt::format("+{}, {}, {} {}", start, size, op, byte.field)}},
                 byte.unsized ? "?" : kLetters[byte.ops]);
  }
  return cells;
}

// A name may run on over the unnamed bytes after it.
Markup field_cells(const Bytes& bytes) {
  Markup cells;
  for (size_t start = 0, end = 1; start < bytes.size(); start = end++) {
    const std::string_view field = bytes[start].field;
    while (end < bytes.size() && (bytes[end].field.empty() || bytes[end].field == field)) ++end;
    // Elements of one array differ only in their index, so that stays.
    const size_t dot = field.rfind('.', field.rfind('['));
    cells += tag("td",
                 {{"class", field.empty() ? "" : "field"},
                  {"colspan", std::to_string(end - start)},
                  {"title", field}},
                 field.substr(dot + 1));
  }
  return cells;
}

}  // namespace

Markup byte_map(const snapshot::Finding& finding, unsigned line_size) {
  line_size = std::min(line_size, kMaxLineSize);
  Markup ruler = tag("th", "byte");
  for (unsigned offset = 0; offset < line_size; offset += kWord) {
    ruler += tag("td", {{"colspan", std::to_string(kWord)}}, std::to_string(offset));
  }
  Markup rows = tag("tr", {{"class", "ruler"}}, ruler);

  std::vector<const Access*> all;
  all.reserve(finding.accesses.size());
  for (const Access& access : finding.accesses) all.push_back(&access);
  if (std::ranges::any_of(all, [](const Access* access) { return !access->data.empty(); })) {
    rows +=
        tag("tr", {{"class", "fields"}}, tag("th", "field") + field_cells(paint(all, line_size)));
  }

  const std::vector<Lane> found = lanes_of(finding, line_size);
  for (const Lane& lane : std::span(found).first(std::min(found.size(), kMaxLanes))) {
    const Markup label = tag("bdi", lane.name) + " " + tag("small", lane.detail);
    rows +=
        tag("tr", {{"class", "lane"}},
            tag("th", {{"scope", "row"}, {"title", lane.name}}, label) + lane_cells(lane.bytes));
  }

  Markup legend = tag("b", {{"class", "load"}}, "R") + " reads " +
                  tag("b", {{"class", "store"}}, "W") + " writes " +
                  tag("b", {{"class", "rmw"}}, "RW") + " reads and writes";
  if (found.size() > kMaxLanes) legend += tag("em", "Further threads are not drawn.");
  return tag("div", {{"class", "scroll"}}, tag("table", {{"class", "map"}}, rows)) +
         tag("p", {{"class", "legend"}}, legend);
}

}  // namespace lw::html
