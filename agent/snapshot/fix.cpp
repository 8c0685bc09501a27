#include "snapshot/fix.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <set>

#include "profile/owners.h"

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

// The uses of the bytes that have one name in one object, or else one offset.
struct Field {
  std::string label;
  const DataName* data = nullptr;
  unsigned offset = 0;
  uint64_t samples = 0;
  std::set<int> users;
  std::set<int> writers;
  bool lock = false;
};

// From the start of the line.
int64_t start_of(const Enclosure& enclosure, unsigned offset) {
  return static_cast<int64_t>(offset - enclosure.offset);
}

std::vector<Field> fields_of(const Instance& instance) {
  std::map<std::pair<std::string, int64_t>, Field> by_label;
  const std::vector<Use>& uses = instance.contention.line->uses;
  const std::vector<int> owners = owners_of(*instance.contention.line);
  std::map<unsigned, const DataName*> named;
  for (size_t i = 0; i < uses.size(); ++i) {
    const Names* names = instance.names[i];
    if (names && !names->data.text.empty()) named[uses[i].offset] = &names->data;
  }
  for (size_t i = 0; i < uses.size(); ++i) {
    const Use& use = uses[i];
    if (use.only_checks && !std::ranges::all_of(uses, &Use::only_checks)) continue;
    const DataName* data = named[use.offset];
    const std::string label =
        !data ? fmt::format("the field at +{}", use.offset)
              : fmt::format("`{}`", data->field.empty() ? data->text : data->field);
    const int64_t object =
        data && !data->enclosures.empty() ? start_of(data->enclosures.back(), use.offset) : 0;
    Field& field =
        by_label.try_emplace({label, object}, Field{label, data, use.offset}).first->second;
    field.samples += use.amount.samples;
    field.users.insert(owners[i]);
    if (use.writes()) field.writers.insert(owners[i]);
    field.lock |= field.data && field.data->lock;
  }
  std::vector<Field> fields;
  fields.reserve(by_label.size());
  for (auto& [label, field] : by_label) fields.push_back(std::move(field));
  std::ranges::sort(fields, {}, &Field::offset);
  return fields;
}

// Where the field's object or element of this kind starts, if it is in one.
std::optional<int64_t> start_of_like(const Enclosure& kind, const Field& field) {
  if (!field.data) return std::nullopt;
  for (const Enclosure& own : field.data->enclosures) {
    if (own.type == kind.type && own.size == kind.size &&
        (own.array == kind.array || own.array.empty() || kind.array.empty())) {
      return start_of(own, field.offset);
    }
  }
  return std::nullopt;
}

// The outermost kind of object or element of which each of the two fields is in its own.
const Enclosure* kind_that_parts(const Field& a, const Field& b) {
  if (!a.data) return nullptr;
  for (const Enclosure& kind : a.data->enclosures) {
    const std::optional<int64_t> other = start_of_like(kind, b);
    const uint64_t distance = other ? std::abs(*other - start_of(kind, a.offset)) : 0;
    if (kind.size > 0 && distance >= kind.size) return &kind;
  }
  return nullptr;
}

std::string part_neighbours(const Enclosure& kind, const Field& first,
                            const std::vector<Field>& fields, const std::string& how,
                            unsigned line_size) {
  if (kind.array.empty()) {
    return fmt::format("Objects of `{}` lie side by side. Give each its own cache line: {}.",
                       kind.type, how);
  }
  std::set<int64_t> own;  // the elements of the first field's one user
  for (const Field& field : fields) {
    const std::optional<int64_t> start = start_of_like(kind, field);
    if (start && field.users == first.users && first.users.size() == 1) own.insert(*start);
  }
  if (own.size() > 1) {
    return fmt::format(
        "Give each thread a block of `{}` in one piece, which starts and ends at a multiple of {} "
        "bytes.",
        kind.array, line_size);
  }
  return fmt::format("Pad each element of `{}` from {} to {} bytes, and align them: {}.",
                     kind.array, kind.size, (kind.size + line_size - 1) / line_size * line_size,
                     how);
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

  if (!second) return fmt::format("Put {} on its own cache line: {}.", first.label, how);
  if (const Enclosure* kind = kind_that_parts(first, *second)) {
    return part_neighbours(*kind, first, fields, how, line_size);
  }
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
    // Without a field, only the lock's type is known.
    return fmt::format("Shard the lock {}with the data that it guards, or take it less often.",
                       field.data->field.empty() ? "" : field.label + " ");
  }
  if (field.writers.size() > 1) {
    std::string label = field.label;
    for (const Field& other : fields) {
      const Enclosure* kind = other.writers.size() > 1 ? kind_that_parts(field, other) : nullptr;
      if (kind && !kind->array.empty()) label = fmt::format("`{}`", kind->array);
      if (!field.data && &other != &field && other.writers.size() > 1) label = "this memory";
    }
    return fmt::format("Shard {}: give each thread its own copy, and combine them when reading.",
                       label);
  }
  return fmt::format("Write {} less often, or let its readers keep a copy for longer.",
                     field.label);
}

// Few who read this can change the kernel, but all can change what they ask of it.
std::string spare_kernel(const Instance& instance) {
  const std::vector<Use>& uses = instance.contention.line->uses;
  const auto busiest = std::ranges::max_element(uses, {}, [](auto& u) { return u.amount.samples; });
  const Names* names = instance.names[busiest - uses.begin()];
  return fmt::format(
      "Threads meet in the kernel{}. Make the system calls that lead there less often, or give "
      "each thread its own lock, file or socket.",
      names && !names->site.function.empty() ? fmt::format(", in `{}`", names->site.function) : "");
}

}  // namespace

std::string suggest_fix(const Instance& instance, Verdict verdict, unsigned line_size) {
  const std::vector<Field> fields = fields_of(instance);
  const std::string how = align_idiom(instance, line_size);
  if (instance.contention.line->place.region == Region::kernel) {
    const bool falsely = verdict == Verdict::false_sharing;
    return spare_kernel(instance) + (falsely ? " " + separate(fields, how, line_size) : "");
  }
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
