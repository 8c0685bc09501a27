#include "snapshot/fix.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

namespace lw {
namespace {

struct Idiom {
  std::string_view language;
  std::string_view align;  // {} is the line size
};

constexpr std::array kIdioms = {
    Idiom{"c", "_Alignas({})"},
    Idiom{"rust", "wrap it in a #[repr(align({}))] struct"},
    Idiom{"go", "add a `_ [{}]byte` field before it"},
    Idiom{"java", "@Contended, or {} bytes of padding fields"},
    Idiom{"kernel", "____cacheline_aligned_in_smp"},
    Idiom{"", "alignas({})"},
};

// The uses of the bytes that have one name, or else one offset.
struct Field {
  std::string label;
  const DataName* data = nullptr;
  unsigned offset = 0;
  uint64_t samples = 0;
  std::set<int> users;
  std::set<int> writers;
  bool lock = false;
};

std::vector<Field> fields_of(const Instance& instance) {
  std::map<std::string, Field> by_label;
  const std::vector<Use>& uses = instance.contention.line->uses;
  std::map<unsigned, const DataName*> named;
  for (size_t i = 0; i < uses.size(); ++i) {
    const Names* names = instance.names[i];
    if (names && !names->data.text.empty()) named[uses[i].offset] = &names->data;
  }
  for (const Use& use : uses) {
    if (use.only_checks && !std::ranges::all_of(uses, &Use::only_checks)) continue;
    const DataName* data = named[use.offset];
    const std::string label =
        !data ? fmt::format("the field at +{}", use.offset)
              : fmt::format("`{}`", data->field.empty() ? data->text : data->field);
    Field& field = by_label.try_emplace(label, Field{label, data, use.offset}).first->second;
    field.samples += use.amount.samples;
    field.users.insert(use.tid);
    if (use.writes()) field.writers.insert(use.tid);
    field.lock |= data && data->lock;
  }
  std::vector<Field> fields;
  fields.reserve(by_label.size());
  for (auto& [label, field] : by_label) fields.push_back(std::move(field));
  std::ranges::sort(fields, {}, &Field::offset);
  return fields;
}

std::string align_idiom(const Instance& instance, unsigned line_size) {
  std::string_view language =
      instance.contention.line->place.region == Region::kernel ? "kernel" : "";
  for (const Names* names : instance.names) {
    if (names && language.empty()) language = names->language;
  }
  const auto* idiom =
      std::ranges::find(kIdioms.begin(), kIdioms.end() - 1, language, &Idiom::language);
  return fmt::format(fmt::runtime(idiom->align), line_size);
}

std::string separate(const std::vector<Field>& fields, const std::string& how, unsigned line_size) {
  // The busiest field, and the busiest of those that other threads use or write.
  const Field& first = *std::ranges::max_element(fields, {}, &Field::samples);
  const Field* second = nullptr;
  for (const Field& field : fields) {
    const bool conflicts = (field.users != first.users || field.writers != first.writers) &&
                           !(field.writers.empty() && first.writers.empty());
    if (conflicts && (!second || field.samples > second->samples)) second = &field;
  }

  // Elements whose indexes are not known all have one name.
  const DataName* a = first.data;
  const DataName* b = second ? second->data : a;
  if (a && b && !a->array.empty() && a->array == b->array &&
      without_indexes(a->text) == without_indexes(b->text)) {
    return fmt::format("Pad each element of `{}` from {} to {} bytes, and align them: {}.",
                       a->array, a->element_size,
                       (a->element_size + line_size - 1) / line_size * line_size, how);
  }
  if (!second) return fmt::format("Put {} on its own cache line: {}.", first.label, how);
  const Field& later = first.offset > second->offset ? first : *second;
  const Field& earlier = &later == &first ? *second : first;
  if (first.writers.empty() || second->writers.empty()) {
    const bool later_is_read = later.writers.empty();
    return fmt::format("Split read-mostly {} from written {}. Put {} on its own cache line: {}.",
                       (later_is_read ? later : earlier).label,
                       (later_is_read ? earlier : later).label, later.label, how);
  }
  return fmt::format("Put {} on its own cache line, away from {}: {}.", later.label, earlier.label,
                     how);
}

// Go reads an object's first byte to check for nil, whichever field it is after.
std::string spare_first_byte(const Instance& instance, unsigned line_size) {
  if (std::ranges::none_of(instance.contention.line->uses, &Use::only_checks)) return "";
  return fmt::format(
      " Checks for nil read the first byte too, so also start the struct with {} "
      "bytes of padding.",
      line_size);
}

std::string shard(const std::vector<Field>& fields) {
  const Field& field = *std::ranges::max_element(fields, {}, [](const Field& f) {
    return std::tuple(f.users.size() > 1 && !f.writers.empty(), f.lock, f.samples);
  });
  if (field.lock) {
    return fmt::format("Shard the lock {} with the data that it guards, or take it less often.",
                       field.label);
  }
  if (field.writers.size() > 1) {
    return fmt::format("Shard {}: give each thread its own copy, and combine them when reading.",
                       field.label);
  }
  return fmt::format("Write {} less often, or let its readers keep a copy for longer.",
                     field.label);
}

}  // namespace

std::string suggest_fix(const Instance& instance, Verdict verdict, unsigned line_size) {
  const std::vector<Field> fields = fields_of(instance);
  const std::string how = align_idiom(instance, line_size);
  switch (verdict) {
    case Verdict::false_sharing:
      return separate(fields, how, line_size) + spare_first_byte(instance, line_size);
    case Verdict::true_sharing:
      return shard(fields) + " Padding will not help.";
    case Verdict::mixed:
      return shard(fields) + " " + separate(fields, how, line_size);
    case Verdict::contended:
      break;
  }
  return "The samples do not show who writes which bytes. Profile for longer, with stores "
         "(-t load,store), and include the other processes that map this memory.";
}

}  // namespace lw
