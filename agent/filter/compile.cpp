#include "filter/compile.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <map>

namespace lw::filter {
namespace {

constexpr size_t kCommBytes = 15;
constexpr size_t kIdsOfCgroup = 2;  // on v1 and on v2
// No comparison takes more than two tests.
static_assert(2 * kMaxComparisons <= LW_TESTS);

constexpr std::pair<unsigned, std::string_view> kFieldNames[] = {
    {LW_HAS_LEVEL, "memory levels or snoop results"},
    {LW_HAS_HITM, "HITM snoops"},
    {LW_HAS_PEER, "peer snoops"},
    {LW_HAS_LOCK, "locks"},
    {LW_HAS_TLB, "TLB results"},
    {LW_HAS_BLOCK, "blocked loads"},
    {LW_HAS_LATENCY, "latency"}};

using CgroupIds = std::map<std::string, std::vector<uint64_t>>;

// What a case stands for: a name or pattern of each kind, or none.
struct Case {
  std::string_view symbol;
  std::string_view pod;
  std::string_view pod_namespace;
};

// Whether all that `name` stands for fits the pattern.
bool fits(std::string_view name, std::string_view pattern) {
  if (name.empty() || !pattern.ends_with('*')) return !name.empty() && name == pattern;
  return name.substr(0, name.size() - name.ends_with('*'))
      .starts_with(pattern.substr(0, pattern.size() - 1));
}

// One more than the index of the narrowest pattern that fits; 0 for none. It tells of all the
// others.
size_t narrowest(std::string_view name, const std::vector<std::string>& patterns) {
  size_t best = 0;
  for (size_t i = 0; i < patterns.size(); ++i) {
    if (fits(name, patterns[i]) && (!best || fits(patterns[i], patterns[best - 1]))) best = i + 1;
  }
  return best;
}

struct Exits {
  uint16_t if_true;
  uint16_t if_false;

  [[nodiscard]] Exits swapped() const { return {if_false, if_true}; }
};

// Writes a program from its end, so that each test knows where it leads. Every function returns
// where its part begins.
class Emitter {
 public:
  Emitter(const CgroupIds& cgroups, Case known) : cgroups_(cgroups), known_(known) {}

  lw_program run(const Node& root) && {
    program_.start = node(root, {LW_KEEP, LW_DROP});
    return is_constant(program_) ? lw_program{program_.start} : program_;
  }

 private:
  uint16_t node(const Node& part, Exits exits) {
    if (part.kind == Node::leaf) return comparison(part.comparison, exits);
    if (part.kind == Node::negation) return node(part.children[0], exits.swapped());
    uint16_t& next = part.kind == Node::all ? exits.if_true : exits.if_false;
    for (size_t i = part.children.size(); i-- > 0;) next = node(part.children[i], exits);
    return next;
  }

  uint16_t test(lw_fact fact, uint64_t mask, uint64_t low, uint64_t high, Exits exits) {
    if (exits.if_true == exits.if_false) return exits.if_true;
    program_.tests[size_] = {mask, low, high - low, fact, exits.if_true, exits.if_false};
    return size_++;
  }

  uint16_t within(const Term& term, uint64_t low, uint64_t high, Exits exits) {
    high = std::min(high, term.largest());
    if (low > high) return exits.if_false;
    return test(term.fact, term.largest() << term.shift, low << term.shift, high << term.shift,
                exits);
  }

  uint16_t bits(const Term& term, uint64_t mask, uint64_t value, Exits exits) {
    mask = (mask & term.largest()) << term.shift;
    return test(term.fact, mask, value << term.shift, value << term.shift, exits);
  }

  uint16_t number(const Term& term, Comparison::Op op, uint64_t value, Exits exits) {
    switch (op) {
      case Comparison::less:
        return within(term, value, UINT64_MAX, exits.swapped());
      case Comparison::at_least:
        return within(term, value, UINT64_MAX, exits);
      case Comparison::at_most:
        return within(term, 0, value, exits);
      case Comparison::greater:
        return within(term, 0, value, exits.swapped());
      case Comparison::any_bit:
        return bits(term, value, 0, exits.swapped());
      default:
        return within(term, value, value, exits);
    }
  }

  uint16_t flag(const Term& term, const Constant& constant, Exits exits) {
    if (constant.name != "l1_miss") return bits(term, constant.value, constant.value, exits);
    // Drivers name only the last TLB that was asked, so any miss or a hit in L2 alone is one.
    constexpr uint64_t kMiss = LW_SRC_TLB_MISS >> LW_SRC_TLB_SHIFT;
    constexpr uint64_t kL1 = LW_SRC_TLB_L1 >> LW_SRC_TLB_SHIFT;
    constexpr uint64_t kL2 = LW_SRC_TLB_L2 >> LW_SRC_TLB_SHIFT;
    return bits(term, kMiss, kMiss, {exits.if_true, bits(term, kL1 | kL2, kL2, exits)});
  }

  // An order holds only if it is sure to: a miss tells only what the level was beyond.
  uint16_t level(const Comparison& leaf, Exits exits) {
    Term bound = *leaf.term;
    const bool below = leaf.op == Comparison::less || leaf.op == Comparison::at_most;
    bound.shift = below ? LW_M_FARTHEST : LW_M_NEAREST;
    return number(bound, leaf.op, lw_distance(leaf.value), exits);
  }

  uint16_t comm(std::string_view name, Exits exits) {
    const bool prefix = name.ends_with('*');
    name.remove_suffix(prefix);
    name = name.substr(0, kCommBytes);
    lw_task wanted{};
    lw_task mask{};
    set_comm(wanted, name);
    std::memset(mask.comm, 0xff, name.size() + !prefix);
    if (mask.comm[1]) {
      exits.if_true = test(LW_F_COMM_END, mask.comm[1], wanted.comm[1], wanted.comm[1], exits);
    }
    return test(LW_F_COMM, mask.comm[0], wanted.comm[0], wanted.comm[0], exits);
  }

  uint16_t comparison(const Comparison& leaf, Exits exits) {
    const Term& term = *leaf.term;
    const auto decided = [&](bool holds) { return holds ? exits.if_true : exits.if_false; };
    if (term.type == Type::symbol) return decided(leaf.name == known_.symbol);
    if (term.type == Type::pod) return decided(fits(known_.pod, leaf.name));
    if (term.type == Type::pod_namespace) return decided(fits(known_.pod_namespace, leaf.name));
    if (term.type == Type::comm) return comm(leaf.name, exits);
    if (!leaf.name.empty()) {
      for (const uint64_t id : cgroups_.at(leaf.name)) {
        exits.if_false = number(term, leaf.op, id, exits);
      }
      return exits.if_false;
    }
    if (leaf.op == Comparison::within) return within(term, leaf.value, leaf.last, exits);
    if (!leaf.constant) return number(term, leaf.op, leaf.value, exits);

    if (leaf.op == Comparison::equal || leaf.op == Comparison::any_bit) {
      return term.type == Type::flags ? flag(term, *leaf.constant, exits)
                                      : number(term, Comparison::equal, leaf.value, exits);
    }
    if (term.type == Type::level && lw_distance(leaf.value)) return level(leaf, exits);
    return number(term, leaf.op, leaf.value, exits);
  }

  const CgroupIds& cgroups_;
  Case known_;
  lw_program program_{};
  uint16_t size_ = 0;
};

// Checks each comparison against the origin, and gathers the names that it uses.
struct Survey {
  const std::string& text;
  const Origin& origin;
  Compiled compiled;
  CgroupIds cgroups;

  Result<> visit(const Node& node) {
    for (const Node& child : node.children) LW_TRY(visit(child));
    if (node.kind != Node::leaf) return {};
    const Comparison& leaf = node.comparison;
    const Term& term = *leaf.term;
    LW_TRY(check(leaf));
    compiled.facts |= 1U << term.fact;
    for (const auto& [type, names] : {std::pair{Type::symbol, &compiled.symbols},
                                      {Type::pod, &compiled.pods},
                                      {Type::pod_namespace, &compiled.namespaces}}) {
      if (term.type == type && !std::ranges::contains(*names, leaf.name))
        names->push_back(leaf.name);
    }
    if (term.type != Type::cgroup || leaf.name.empty()) return {};
    std::vector<uint64_t>& ids = cgroups[leaf.name] = origin.cgroup_ids(leaf.name);
    ids.resize(std::min(ids.size(), kIdsOfCgroup));
    if (!ids.empty()) return {};
    return error_at(text, leaf.at, fmt::format("there is no cgroup '{}'", leaf.name),
                    "Give its path as /proc/PID/cgroup shows it");
  }

  [[nodiscard]] Result<> check(const Comparison& leaf) const {
    const Term& term = *leaf.term;
    const unsigned missing =
        (term.needs | (leaf.constant ? leaf.constant->needs : 0)) & ~origin.fields;
    for (const auto& [field, what] : kFieldNames) {
      if (!(missing & field)) continue;
      return error_at(text, leaf.at,
                      fmt::format("{} reports no {}, which {} needs", origin.name, what, term.name),
                      origin.field_fix);
    }
    if (!origin.has_pods && (term.type == Type::pod || term.type == Type::pod_namespace)) {
      return error_at(text, leaf.at, origin.name + " has no names of pods", "Select by cgroup");
    }
    if (origin.facts >> term.fact & 1) return {};
    return error_at(text, leaf.at,
                    fmt::format("{} has no {} in its samples", origin.name, term.name),
                    origin.fact_fix);
  }
};

}  // namespace

void set_comm(lw_task& task, std::string_view name) {
  task.comm[0] = task.comm[1] = 0;
  name.copy(reinterpret_cast<char*>(task.comm), kCommBytes);
}

size_t Compiled::first_case(std::string_view pod_namespace, std::string_view pod) const {
  return (narrowest(pod_namespace, namespaces) * (pods.size() + 1) + narrowest(pod, pods)) *
         (symbols.size() + 1);
}

Result<Compiled> compile(const Expression& expression, const Origin& origin) {
  Survey survey{expression.text, origin};
  LW_TRY(survey.visit(expression.root));
  Compiled& compiled = survey.compiled;
  std::vector<lw_program>& programs = compiled.programs;
  const size_t count =
      (compiled.symbols.size() + 1) * (compiled.pods.size() + 1) * (compiled.namespaces.size() + 1);
  for (size_t i = 0; i < count; ++i) {
    size_t rest = i;
    const auto next = [&](const std::vector<std::string>& names) {
      const size_t digit = std::exchange(rest, rest / (names.size() + 1)) % (names.size() + 1);
      return digit ? std::string_view(names[digit - 1]) : std::string_view();
    };
    const Case one{next(compiled.symbols), next(compiled.pods), next(compiled.namespaces)};
    const lw_program program = Emitter(survey.cgroups, one).run(expression.root);
    const auto known = std::ranges::find_if(programs, [&](const lw_program& other) {
      return std::memcmp(&other, &program, sizeof(program)) == 0;
    });
    compiled.cases.push_back(known - programs.begin());
    if (known == programs.end()) programs.push_back(program);
    if (programs.size() - std::ranges::count_if(programs, is_constant) <= kMaxPrograms) continue;
    return usage_error(
        fmt::format("the filter has more than {} different conditions for its symbols and pods",
                    kMaxPrograms),
        "Give them one condition together, as in symbol in (a, b, c) && mem_op == store");
  }
  return std::move(compiled);
}

}  // namespace lw::filter
