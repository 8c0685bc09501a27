// The parser of --filter, with the compiler and the evaluator behind it.
#include <array>
#include <cstdlib>

#include "filter/compile.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace lw::filter;
  const std::string text(data, data + size);
  const Origin origin{.fields = ~0U, .facts = ~0U, .cgroup_ids = [](const std::string& path) {
                        return std::vector<uint64_t>(path.size() % 4, 7);
                      }};
  const auto parsed = parse(text);
  if (!parsed) return parsed.error().usage ? 0 : (std::abort(), 0);
  const auto compiled = compile(*parsed, origin);
  if (!compiled) return 0;

  // Tests lead only to earlier ones, so every run ends; and a negation gives the other answer.
  Expression opposite{text, {.kind = Node::negation, .children = {parsed->root}}};
  const Compiled negated = compile(opposite, origin).value();
  for (const uint64_t word : {0UL, 1UL, 7UL, 0x10668800842UL, ~0UL}) {
    std::array<__u64, LW_FACTS> facts;
    facts.fill(word);
    for (size_t i = 0; i < compiled->cases.size(); ++i) {
      if (compiled->keeps(facts.data(), i) == negated.keeps(facts.data(), i)) std::abort();
    }
  }
  return 0;
}
