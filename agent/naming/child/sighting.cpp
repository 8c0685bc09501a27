#include "naming/child/sighting.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "naming/child/code_names.h"
#include "naming/child/data_names.h"
#include "naming/child/spelling.h"
#include "naming/child/types.h"

namespace lw::naming {
namespace {

constexpr int64_t kMaxObject = int64_t{1} << 40;
constexpr int64_t kMaxConstantIndex = 256;

uint64_t full_size(const Die& type) {
  return size_of(completed(type));
}

bool is_element(const Step& step) {
  return !step.record;
}

// A number or a pointer, be it in a library's wrapper. Any field of that size could be one.
bool is_bare(const Path& path) {
  return std::ranges::all_of(path.steps, [&](const Step& step) {
    return is_element(step) || (is_library_type(completed(step.record)) &&
                                full_size(step.record) == full_size(path.leaf()));
  });
}

// It ends in bytes or a union, where anything may be kept.
bool is_opaque(const Path& path) {
  return !path.leaf() || (!path.steps.empty() && path.steps.back().element_size == 1);
}

bool is_same_type(const Die& one, const Die& other) {
  const Die left = completed(one);
  const Die right = completed(other);
  return left == right || (left.name() == right.name() && size_of(left) == size_of(right));
}

std::string_view last_member(const Path& path) {
  for (auto step = path.steps.rbegin(); step != path.steps.rend(); ++step) {
    if (!step->member.empty()) return step->member;
  }
  return {};
}

// Whether the source writes the pointer's name for what it points to. gcc hands an OpenMP region
// the addresses of the variables that it shares.
bool is_implicit(const Sighting& pointer) {
  if (is_reference(pointer.path.leaf())) return true;
  const Die region = pointer.pointer ? pointer.pointer->function : Die();
  return is_parallel_region(region.name()) && is_closure(pointer.path.root) &&
         std::ranges::any_of(region.children(), [&](const Die& variable) {
           return variable.name() == last_member(pointer.path) && !is_pointer(variable.type());
         });
}

// A variable that merely points somewhere says little: each call may pass it something else.
bool is_lasting(const Sighting& sighting) {
  return last_user_member(sighting.path) || sighting.storage > Sighting::Storage::local ||
         (is_parallel_region(sighting.function.name()) && is_reference(sighting.variable.type())) ||
         (sighting.pointer && is_lasting(*sighting.pointer));
}

// Whether it is in the object that a smart pointer owns, and not in the counts beside that.
bool is_owned(const Sighting& sighting) {
  const auto has_step = [](const Path& path, std::string_view record, std::string_view member) {
    return std::ranges::any_of(path.steps, [&](const Step& step) {
      return step.member == member && completed(step.record).name().starts_with(record);
    });
  };
  const Path& holder = sighting.pointer->path;
  return has_step(holder, "unique_ptr<", "_M_t") || has_step(holder, "__shared_ptr<", "_M_ptr") ||
         has_step(sighting.path, "ArcInner<", "data");
}

DataName name_by_variable(const Sighting& sighting) {
  const bool local = sighting.storage == Sighting::Storage::local;
  if (sighting.storage == Sighting::Storage::unknown || sighting.variable.name().empty() ||
      (local &&
       (sighting.variable.number(DW_AT_artificial) || sighting.variable.name().starts_with("__") ||
        is_library_function(sighting.function)))) {
    return {};
  }
  DataName name = name_in_variable(sighting.variable, sighting.path);
  name.thread_local_storage = sighting.storage == Sighting::Storage::thread;
  return name;
}

DataName name_by_pointer(const Sighting& sighting);

// What the user's source calls the bytes, or the container that they are in.
DataName users_name(const Sighting& sighting) {
  if (sighting.storage > Sighting::Storage::local) return name_by_variable(sighting);
  DataName name = name_in_type(sighting.path);
  if (name.text.empty()) name = name_in_closure(sighting.path);
  if (name.text.empty()) name = name_by_variable(sighting);
  return name.text.empty() ? name_by_pointer(sighting) : name;
}

DataName name_by_pointer(const Sighting& sighting) {
  if (!sighting.pointer || last_member(sighting.pointer->path).starts_with("_vptr")) return {};
  // The nodes of a list or a map are not what its name stands for.
  const Path& holder = sighting.pointer->path;
  const bool indexed = !sighting.path.steps.empty() && is_element(sighting.path.steps.front());
  const bool direct = holder.steps.empty() || last_user_member(holder) == &holder.steps.back();
  if (!direct && !indexed && !is_bare(sighting.path) && !is_lock_type(sighting.path.root) &&
      !is_owned(sighting)) {
    return {};
  }
  std::string origin = users_name(*sighting.pointer).text;
  origin.erase(0, origin.find_first_not_of("*&"));
  if (origin.empty()) return {};
  DataName name = name_by_origin(origin, sighting.path);
  if (name.text == origin && !is_implicit(*sighting.pointer)) name.text = '*' + origin;
  return name;
}

// As one of several objects of the pointee's type. Past the end of a lone object there may be a
// derived class, a header or a neighbour, so it takes a sign that there are several.
Path in_sequence(const Pointee& pointee, Reach reach) {
  const auto extent = static_cast<int64_t>(full_size(pointee.type));
  if (extent <= 0 || extent > kMaxObject || pointee.count == Pointee::Count::one ||
      has_open_end(pointee.type)) {
    return {};
  }
  const int64_t inside = (reach.offset % extent + extent) % extent;
  const int64_t index = (reach.offset - inside) / extent;
  const uint64_t rest = reach.stride % extent == 0 ? 0 : std::gcd(reach.stride, extent);
  Path path = locate(pointee.type, {inside, reach.size, rest});
  const bool walks = reach.stride != 0 && rest == 0 && (index == 0 || index == -1);
  const bool numbers = extent > 1 && is_bare(path) && index >= 0 && index < kMaxConstantIndex;
  if (pointee.count != Pointee::Count::many && !walks && !numbers) return {};
  Step element{.element_size = static_cast<uint64_t>(extent), .type = pointee.type};
  element.offset = inside;
  if (reach.stride == 0 && index >= 0) element.index = index;
  path.steps.insert(path.steps.begin(), element);
  return path;
}

}  // namespace

std::optional<Sighting> behind(const Sighting& pointer, const Value& offset, unsigned size) {
  const auto pointee = pointee_of(pointer.path);
  Reach reach{offset.constant, size, offset.stride()};
  if (!pointee || !pointee->type || reach.offset <= -kMaxObject || reach.offset >= kMaxObject ||
      reach.stride >= kMaxObject) {
    return std::nullopt;
  }
  // An index that steps over whole objects is none into an array inside one.
  const uint64_t extent = full_size(pointee->type);
  Path path =
      extent && reach.stride && reach.stride % extent == 0 ? in_sequence(*pointee, reach) : Path();
  if (path.fit == Fit::none && pointee->count != Pointee::Count::many) {
    path = locate(pointee->type, reach);
  }
  if (path.fit == Fit::none) path = in_sequence(*pointee, reach);
  if (path.fit == Fit::none && reach.stride > 1) {
    // With items[i - 1], the constant lies one element before the array.
    reach.offset += static_cast<int64_t>(reach.stride);
    path = locate(pointee->type, reach);
    const auto array = std::ranges::find_if(path.steps, is_element);
    if (path.fit != Fit::exact || array == path.steps.end() ||
        array->element_size != reach.stride) {
      return std::nullopt;
    }
  }
  if (path.fit == Fit::none || (path.fit == Fit::partial && is_bare(path))) return std::nullopt;
  return Sighting{.path = std::move(path),
                  .doubt = pointer.doubt,
                  .pointer = std::make_shared<const Sighting>(pointer)};
}

bool contains(const Path& outer, const Path& inner) {
  const auto first = std::ranges::find_if_not(inner.steps, is_element);
  if (first == inner.steps.end()) return true;
  return last_member(outer) == last_member(inner) &&
         std::ranges::any_of(outer.steps, [&](const Step& step) {
           return step.record && is_same_type(step.record, first->record);
         });
}

Sightings agreeing(Sightings all) {
  if (all.empty()) return all;
  const auto rank = [](const Sighting& sighting) {
    const Path& path = sighting.path;
    return std::tuple(is_bare(path), is_opaque(path), sighting.doubt, path.fit != Fit::exact);
  };
  std::ranges::stable_sort(all, {}, [&](const Sighting& sighting) {
    return std::tuple(~full_size(sighting.path.root), ~sighting.path.steps.size(), rank(sighting));
  });
  const Sighting surest = *std::ranges::min_element(all, {}, rank);
  if (is_bare(surest.path)) return all;
  Sightings kept;
  for (Sighting& other : all) {
    if (is_bare(other.path) || contains(surest.path, other.path)) {
      kept.push_back(std::move(other));
    } else if (contains(other.path, surest.path)) {
      // Of two objects that both hold it and not each other, neither can be believed.
      if (!kept.empty() && !is_bare(kept.front().path) &&
          !contains(kept.front().path, other.path)) {
        std::erase_if(kept, [&](const Sighting& s) { return !contains(surest.path, s.path); });
        continue;
      }
      kept.push_back(std::move(other));
    } else if (rank(other) == rank(surest)) {
      return {};
    }
  }
  return kept;
}

bool is_same_field(const Sighting& one, const Sighting& other) {
  const auto members = [](const Path& path) {
    std::vector<std::pair<std::string_view, std::optional<uint64_t>>> all;
    for (const Step& step : path.steps) {
      if (step.record || !all.empty()) all.emplace_back(step.member, step.index);
    }
    return all;
  };
  return is_same_type(one.path.root, other.path.root) && members(one.path) == members(other.path);
}

bool is_telling(const Sighting& sighting) {
  const Path& path = sighting.path;
  return path.fit == Fit::exact && !is_opaque(path) &&
         std::ranges::any_of(path.steps, [&](const Step& step) {
           return step.record && !is_library_type(completed(step.record)) &&
                  !is_lock_type(step.record) && full_size(step.record) > full_size(step.type);
         });
}

DataName name_of(const Sightings& sightings) {
  for (const Sighting& sighting : sightings) {
    const bool by_itself = sighting.storage != Sighting::Storage::unknown;
    if (!by_itself && !last_user_member(sighting.path)) continue;
    if (DataName name = users_name(sighting); !name.text.empty()) return name;
  }
  for (const Sighting& sighting : sightings) {
    const bool indexed = std::ranges::any_of(sighting.path.steps, [](const Step& step) {
      return is_element(step) && !step.index && step.element_size > 1;
    });
    if (!indexed && !is_lasting(sighting)) continue;
    if (DataName name = name_by_pointer(sighting); !name.text.empty()) return name;
  }
  for (const Sighting& sighting : sightings) {
    if (is_opaque(sighting.path)) continue;
    if (DataName name = name_in_library_type(sighting.path); !name.text.empty()) return name;
  }
  return {};
}

}  // namespace lw::naming
