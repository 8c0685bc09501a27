#include "filter/expression.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>

#include "sys/spelling.h"

namespace lw::filter {
namespace {

struct Operator {
  std::string_view text;
  Comparison::Op op;
  bool negated = false;
};
constexpr Operator kOperators[] = {{"==", Comparison::equal},   {"!=", Comparison::equal, true},
                                   {"<=", Comparison::at_most}, {">=", Comparison::at_least},
                                   {"<", Comparison::less},     {">", Comparison::greater},
                                   {"&", Comparison::any_bit}};

// From the loosest to the tightest.
constexpr std::pair<std::string_view, Node::Kind> kJoiners[] = {
    {",", Node::all}, {"||", Node::any}, {"&&", Node::all}};

// What people call a term, where that is not near its name.
constexpr std::pair<std::string_view, std::string_view> kSynonyms[] = {
    {"latency", "weight"}, {"lat", "weight"}, {"ldlat", "weight"}, {"address", "addr"},
    {"level", "mem_lvl"},  {"thread", "tid"}, {"process", "pid"},  {"name", "comm"},
    {"dram", "ram"},       {"llc", "l3"},     {"read", "load"},    {"write", "store"}};

template <typename T>
std::vector<std::string_view> names_of(std::span<const T> words) {
  std::vector<std::string_view> names;
  names.reserve(words.size());
  for (const T& word : words) names.push_back(word.name);
  return names;
}

std::string suggestion(std::string_view word, const std::vector<std::string_view>& known) {
  for (const auto& [other, meant] : kSynonyms) {
    if (word == other && std::ranges::contains(known, meant)) word = meant;
  }
  const auto nearest = nearest_word(word, known);
  return nearest ? fmt::format("Did you mean {}?", *nearest)
                 : fmt::format("Use one of {}", fmt::join(known, ", "));
}

Node negated(Node node) {
  Node result{.kind = Node::negation};
  result.children.push_back(std::move(node));
  return result;
}

bool takes_names(const Term& term) {
  return term.type != Type::number && term.type != Type::flags && term.type != Type::level;
}

// Its names are in lower case, and NAMESPACE/POD says two things.
Node in_kubernetes(Comparison made) {
  absl::AsciiStrToLower(&made.name);
  const size_t slash = made.term->type == Type::pod ? made.name.find('/') : std::string::npos;
  if (slash == std::string::npos) return {.kind = Node::leaf, .comparison = std::move(made)};
  Node both{.children = {2, Node{.kind = Node::leaf, .comparison = made}}};
  both.children[0].comparison.term = &*std::ranges::find(terms(), Type::pod_namespace, &Term::type);
  both.children[0].comparison.name = made.name.substr(0, slash);
  both.children[1].comparison.name = made.name.substr(slash + 1);
  return both;
}

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) {}

  Result<Node> whole() {
    Node root = LW_TRY(joined(0));
    if (rest().empty()) return root;
    if (rest().starts_with(')')) return fail("this ) closes nothing");
    return fail("expected the end of the filter", "Join comparisons with && (and) or || (or)");
  }

 private:
  std::string_view rest() {
    while (at_ < text_.size() && absl::ascii_isspace(text_[at_])) ++at_;
    return text_.substr(at_);
  }
  bool take(std::string_view token) {
    const bool found = rest().starts_with(token);
    if (found) at_ += token.size();
    return found;
  }
  // The next letters and digits, in lower case. It does not take them.
  std::string word() {
    std::string word;
    for (const char c : rest()) {
      if (!absl::ascii_isalnum(c) && c != '_') break;
      word += absl::ascii_tolower(c);
    }
    return word;
  }
  [[nodiscard]] Error fail(const std::string& what, std::string fix = {}) const {
    return error_at(text_, at_, what, std::move(fix));
  }

  Result<Node> joined(size_t tightness) {
    if (tightness == std::size(kJoiners)) return operand();
    Node node{.kind = kJoiners[tightness].second};
    do {
      node.children.push_back(LW_TRY(joined(tightness + 1)));
    } while (take(kJoiners[tightness].first));
    if (node.children.size() == 1) return std::move(node.children[0]);
    return node;
  }

  Result<Node> operand() {
    const bool negates = rest().starts_with('!');
    if (!negates && !rest().starts_with('(')) return comparison();
    if (depth_ == kMaxDepth) return fail(fmt::format("it nests more than {} deep", kMaxDepth));
    ++at_;
    ++depth_;
    open_ += !negates;
    Node node = negates ? negated(LW_TRY(operand())) : LW_TRY(joined(0));
    if (!negates && !take(")")) return fail("expected )");
    open_ -= !negates;
    --depth_;
    return node;
  }

  Result<Node> comparison() {
    const std::string name = word();
    if (name.empty()) return fail("expected a term", "Write it like mem_op == load, weight > 100");
    const auto term = std::ranges::find(terms(), name, &Term::name);
    if (term == terms().end()) {
      return fail(fmt::format("there is no term \"{:.40}\"", name),
                  suggestion(name, names_of(terms())));
    }
    Comparison made{.term = &*term, .at = at_};
    at_ += name.size();
    if (word() == "in") return list(made);

    const auto* found = std::ranges::find_if(kOperators, [&](const Operator& known) {
      return rest().starts_with(known.text) && !rest().starts_with("&&");
    });
    if (found == std::end(kOperators)) {
      return fail("expected an operator after " + name, rest().starts_with('=')
                                                            ? "Did you mean ==?"
                                                            : "Use ==, !=, <, <=, >, >=, & or in");
    }
    made.op = found->op;
    if (made.op != Comparison::equal && takes_names(*term) && term->type != Type::cgroup) {
      return fail(name + " has no order", "Use ==, != or in");
    }
    at_ += found->text.size();
    Node leaf = LW_TRY(value(made, false));
    return found->negated ? negated(std::move(leaf)) : std::move(leaf);
  }

  Result<Node> list(const Comparison& made) {
    at_ += 2;
    if (!take("(")) return value(made, true);
    Node node{.kind = Node::any};
    ++open_;
    do {
      node.children.push_back(LW_TRY(value(made, true)));
    } while (take(","));
    --open_;
    if (!take(")")) return fail("expected , or ) in the list");
    return node;
  }

  Result<Node> value(Comparison made, bool listed) {
    const Term& term = *made.term;
    const std::string next = word();
    if (++comparisons_ > kMaxComparisons) {
      return fail(fmt::format("it has more than {} comparisons", kMaxComparisons),
                  "A range, such as cpu in (0-31), counts as one");
    }
    const bool numeric = !next.empty() && absl::ascii_isdigit(next[0]);
    if (takes_names(term) && !(numeric && term.type == Type::cgroup)) {
      if (made.op != Comparison::equal) return fail("a path has no order", "Use ==, != or in");
      made.name = LW_TRY(name());
      if (term.type == Type::pod || term.type == Type::pod_namespace) return in_kubernetes(made);
    } else if (numeric) {
      made.value = LW_TRY(number());
      if (listed) LW_TRY(range(made));
    } else {
      const auto constant = std::ranges::find(term.constants, next, &Constant::name);
      if (constant == term.constants.end()) return no_constant(term, next);
      made.constant = &*constant;
      made.value = constant->value;
      at_ += next.size();
    }
    return Node{.kind = Node::leaf, .comparison = std::move(made)};
  }

  [[nodiscard]] Error no_constant(const Term& term, const std::string& word) const {
    if (term.constants.empty()) {
      return fail(fmt::format("{} takes a number", term.name), "Write it like 4096 or 0x1000");
    }
    return fail(word.empty() ? fmt::format("expected a value of {}", term.name)
                             : fmt::format("{} has no value \"{:.40}\"", term.name, word),
                suggestion(word, names_of(term.constants)));
  }

  Result<uint64_t> number() {
    const std::string digits = word();
    const auto value = parse_number(digits);
    if (!value && value.error() == std::errc::result_out_of_range) {
      return fail("this number is over 64 bits");
    }
    if (!value) return fail("expected a whole number", "Write it like 4096 or 0x1000");
    at_ += digits.size();
    return *value;
  }

  Result<> range(Comparison& made) {
    const size_t start = at_;
    const bool excludes_end = take("..");
    const bool sized = !excludes_end && take("+");
    if (!excludes_end && !sized && !take("-")) return {};
    const uint64_t bound = LW_TRY(number());
    made.op = Comparison::within;
    made.last = sized ? made.value + bound - 1 : bound - excludes_end;
    if (made.last >= made.value && (bound || (!sized && !excludes_end))) return {};
    return error_at(text_, start, "this range is empty, or passes 64 bits",
                    "A-B includes B, A..B stops before it, and A+N has N values");
  }

  Result<std::string> name() {
    const std::string_view ahead = rest();
    const bool quoted = ahead.starts_with('"') || ahead.starts_with('\'');
    size_t end = quoted ? ahead.find(ahead[0], 1) : 0;
    if (end == std::string_view::npos) return fail("this quote is never closed");
    for (; !quoted && end < ahead.size(); ++end) {
      const std::string_view tail = ahead.substr(end);
      if (absl::ascii_isspace(tail[0]) || tail[0] == ',' || (tail[0] == ')' && open_) ||
          tail.starts_with("||") || tail.starts_with("&&")) {
        break;
      }
    }
    std::string found(ahead.substr(quoted, end - quoted));
    if (found.empty() || found.find('\0') != std::string::npos) return fail("expected a name");
    at_ += end + quoted;
    return found;
  }

  std::string_view text_;
  size_t at_ = 0;
  size_t depth_ = 0;
  size_t open_ = 0;  // parentheses
  size_t comparisons_ = 0;
};

}  // namespace

Error error_at(std::string_view text, size_t at, const std::string& what, std::string fix) {
  constexpr size_t kShown = 20;
  std::string shown(text.substr(at, kShown));
  for (char& c : shown) c = absl::ascii_isspace(c) ? ' ' : absl::ascii_isprint(c) ? c : '?';
  const std::string spot =
      shown.empty() ? "the end"
                    : fmt::format("`{}{}`", shown, text.size() - at > kShown ? "..." : "");
  return usage_error(fmt::format("filter, column {}, at {}: {}", at + 1, spot, what),
                     std::move(fix));
}

Result<Expression> parse(std::string_view text) {
  if (text.size() > kMaxBytes) {
    return usage_error(fmt::format("the filter is longer than {} bytes", kMaxBytes));
  }
  Node root = LW_TRY(Parser(text).whole());
  return Expression{std::string(text), std::move(root)};
}

}  // namespace lw::filter
