#include "naming/child/layout.h"

#include <algorithm>
#include <numeric>

#include "naming/child/types.h"

namespace lw::naming {
namespace {

// Members looked at for one path. Nested unions would otherwise multiply without bound.
constexpr int kMaxLayoutWork = 200'000;

struct Member {
  Die die;
  uint64_t offset = 0;
  uint64_t size = 0;
  bool bits = false;
};

std::optional<uint64_t> member_offset(const Die& member) {
  auto location = member.attribute(DW_AT_data_member_location);
  if (!location) return 0;
  // libdw turns a constant into this expression too. A virtual base has a longer one.
  Dwarf_Op* ops = nullptr;
  size_t count = 0;
  if (::dwarf_getlocation(&*location, &ops, &count) != 0 || count != 1 ||
      ops->atom != DW_OP_plus_uconst) {
    return std::nullopt;
  }
  return ops->number;
}

std::optional<Member> as_member(const Die& die) {
  if ((die.tag() != DW_TAG_member && die.tag() != DW_TAG_inheritance) || die.is_declaration()) {
    return std::nullopt;
  }
  const auto offset = member_offset(die);
  if (!offset) return std::nullopt;
  const uint64_t size = size_of(die.type());
  const auto width = die.number(DW_AT_bit_size);
  if (!width) return Member{die, *offset, size};
  // Before DWARF 4 bits count from the top of their storage unit.
  uint64_t first = *offset * 8 + die.number(DW_AT_data_bit_offset).value_or(0);
  if (const auto from_top = die.number(DW_AT_bit_offset)) {
    first += die.number(DW_AT_byte_size).value_or(size) * 8 - *from_top - *width;
  }
  return Member{die, first / 8, (first % 8 + *width + 7) / 8, true};
}

std::vector<Member> members_of(const Die& record) {
  std::vector<Member> members;
  const auto add = [&](const Die& die) {
    if (auto member = as_member(die)) members.push_back(*member);
  };
  // libstdc++ keeps the values of its nodes, and of make_shared, in arrays of bytes.
  const bool buffer = record.name().starts_with("__aligned_buffer<") ||
                      record.name().starts_with("__aligned_membuf<");
  for (const Die& child : record.children()) {
    if (buffer && child.tag() == DW_TAG_template_type_parameter)
      return {{child, 0, size_of(record)}};
    add(child);
    if (child.tag() != DW_TAG_variant_part) continue;
    // The variants of a Rust enum overlap as a union's members do.
    for (const Die& variant : child.children()) {
      if (variant.tag() == DW_TAG_variant) add(variant.first_child());
    }
  }
  return members;
}

class Locator {
 public:
  // `open` says that the object may go on past the size of its type.
  Path walk(const Die& type, Reach reach, bool open, int depth) {
    const Die plain = completed(type);
    if (depth > kMaxDepth || work_ > kMaxLayoutWork || reach.offset < 0) return {type};
    if (plain.tag() == DW_TAG_array_type) return in_array(type, plain, reach, open, depth);
    if (is_record(plain)) return in_record(type, plain, reach, open, depth);
    const uint64_t size = size_of(plain);
    if (reach.stride != 0 || static_cast<uint64_t>(reach.offset) >= size) return {type};
    const bool exact = reach.offset == 0 && (reach.size == 0 || reach.size == size);
    // A wider access takes in whole neighbours, or it is to something else.
    const bool plausible = reach.offset == 0 || reach.offset + reach.size <= size;
    return {type, {}, exact ? Fit::exact : plausible ? Fit::partial : Fit::none};
  }

 private:
  static Path joined(const Die& root, std::vector<Step> steps, Path rest) {
    std::ranges::move(rest.steps, std::back_inserter(steps));
    return {root, std::move(steps), rest.fit};
  }

  Path in_array(const Die& type, const Die& array, Reach reach, bool open, int depth) {
    const std::vector<uint64_t> lengths = array_lengths(array);
    const Die element = array.type();
    uint64_t size = size_of(completed(element));
    for (size_t inner = 1; inner < lengths.size(); ++inner) size *= lengths[inner];
    std::vector<Step> steps;
    for (const uint64_t length : lengths) {
      if (!steps.empty() && length != 0) size /= length;
      if (size == 0) return {type};
      const uint64_t index = reach.offset / size;
      const bool endless = steps.empty() && open && length <= 1;
      if (!endless && index >= length) return {type};
      reach.offset %= static_cast<int64_t>(size);
      Step step{.index = index, .element_size = size, .type = element};
      step.offset = reach.offset;
      if (reach.stride != 0) {
        // With b after a, b[i - 1] starts out in the last element of a.
        if (!endless && index > 0 && index >= length / 2 && reach.stride % size == 0) return {type};
        step.index.reset();
        reach.stride = reach.stride % size == 0 ? 0 : std::gcd(reach.stride, size);
      }
      steps.push_back(step);
    }
    return joined(type, std::move(steps), walk(element, reach, false, depth + 1));
  }

  Path in_record(const Die& type, const Die& record, Reach reach, bool open, int depth) {
    const std::vector<Member> members = members_of(record);
    work_ += static_cast<int>(members.size());
    const auto offset = static_cast<uint64_t>(reach.offset);
    const bool library = is_library_type(record);
    std::vector<Path> best;
    for (const Member& member : members) {
      const bool last = open && &member == &members.back();
      Step step{
          .record = type, .member = std::string(member.die.name()), .type = member.die.type()};
      if (member.die.tag() == DW_TAG_inheritance) step.member.clear();
      step.offset = offset - member.offset;
      step.in_record = offset;
      Path path;
      if (member.bits) {
        if (reach.stride != 0 || offset >= member.offset + member.size ||
            offset + std::max<uint64_t>(reach.size, 1) <= member.offset) {
          continue;
        }
        path = {type, {step}, Fit::exact};
      } else {
        if (offset < member.offset || (member.size != 0 && step.offset >= member.size && !last)) {
          continue;
        }
        const Reach inside{static_cast<int64_t>(step.offset), reach.size, reach.stride};
        path = joined(type, {step}, walk(step.type, inside, last, depth + 1));
      }
      if (library && path.steps.size() > 1 && path.steps[1].element_size == 1) {
        path.steps[1].bytes_only = true;
        path.fit = std::min(path.fit, Fit::partial);
      }
      if (!best.empty() && path.fit > best.front().fit) best.clear();
      if (best.empty() || path.fit == best.front().fit) best.push_back(std::move(path));
    }
    if (best.empty() || best.front().fit == Fit::none) return {type};
    return best.size() == 1 || library ? std::move(best.front()) : any_of(best, record);
  }

  // Bit-fields that share the bytes, or members of a union that fit alike: "ready|done".
  static Path any_of(const std::vector<Path>& paths, const Die& record) {
    Step step{.record = paths.front().root, .in_record = paths.front().steps.front().in_record};
    for (const Path& path : paths) {
      const auto named =
          std::ranges::find_if(path.steps, [](auto& s) { return !s.member.empty(); });
      if (named != path.steps.end())
        step.member += (step.member.empty() ? "" : "|") + named->member;
    }
    // Which variant a Rust enum holds is not known, and its field is name enough.
    if (language_of(record) == "rust" && record.tag() != DW_TAG_union_type) step.member.clear();
    return {step.record, {step}, paths.front().fit};
  }

  int work_ = 0;
};

bool is_array_holder(std::string_view name) {
  constexpr std::string_view kHolders[] = {
      "vector<", "_Vector_base<", "span<", "valarray<", "Vec<", "VecDeque<", "[]", "&[", "&mut ["};
  return std::ranges::any_of(kHolders, [&](auto start) { return name.starts_with(start); }) ||
         name.find("[],") != std::string_view::npos || name.find("Box<[") != std::string_view::npos;
}

}  // namespace

Path locate(const Die& type, Reach reach) {
  return Locator().walk(type, reach, true, 0);
}

bool has_open_end(const Die& type) {
  Die plain = completed(type);
  for (int depth = 0; depth < kMaxDepth && is_record(plain); ++depth) {
    const std::vector<Member> members = members_of(plain);
    plain = members.empty() ? Die() : stripped(members.back().die.type());
  }
  return plain.tag() == DW_TAG_array_type && array_lengths(plain).front() <= 1;
}

std::optional<Pointee> pointee_of(const Path& path) {
  const Die pointer = stripped(path.leaf());
  if (path.fit != Fit::exact || !is_pointer(pointer)) return std::nullopt;
  Pointee pointee{pointer.type()};
  if (is_reference(pointer) || language_of(pointer) == "go") {
    pointee.count = Pointee::Count::one;
  }
  for (auto step = path.steps.rbegin(); step != path.steps.rend(); ++step) {
    const Die holder = completed(step->record);
    if (!is_array_holder(holder.name())) {
      if (!holder || !is_library_type(holder)) break;
      continue;
    }
    pointee.count = Pointee::Count::many;
    // Rust's vectors keep a pointer to bytes.
    if (!holder.name().starts_with("Vec")) continue;
    for (const Die& parameter : holder.children()) {
      if (parameter.tag() == DW_TAG_template_type_parameter && parameter.name() == "T") {
        return Pointee{parameter.type(), Pointee::Count::many};
      }
    }
  }
  return pointee;
}

}  // namespace lw::naming
