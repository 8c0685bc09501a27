#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "bpf/config.h"
#include "evaluate.skel.h"
#include "filter/slots.h"
#include "reference.h"
#include "sys/fd.h"

namespace lw::filter {
namespace {

using reference::Subject;

// Loads eight random filters at a time, and compares what `offer` says with their meaning.
void compare_with_reference(Slots& slots, const std::function<uint32_t(const Subject&)>& offer) {
  struct Trial {
    reference::Formula formula;
    std::vector<std::string> symbols;
    Loaded loaded;
  };
  reference::Generator generator(20240611);
  size_t pairs = 0;
  size_t kept = 0;
  for (size_t round = 0; round < 400; ++round) {
    std::vector<Trial> trials;
    for (const size_t comparisons : {1UL, 1UL, 1UL, 2UL, 3UL, 6UL, 15UL, kMaxComparisons}) {
      const reference::Formula formula = generator.formula(comparisons);
      const Result<Expression> parsed = parse(formula.text);
      ASSERT_TRUE(parsed) << formula.text << "\n" << parsed.error().text();
      const Compiled compiled = compile(*parsed, reference::full_origin()).value();
      trials.push_back({formula, compiled.symbols, Loaded::load(slots, compiled).value()});
    }
    for (size_t i = 0; i < 32; ++i) {
      const Subject subject = generator.subject();
      const uint32_t bits = offer(subject);
      for (const auto& [formula, symbols, loaded] : trials) {
        const auto symbol = std::ranges::find(symbols, subject.symbol);
        const bool keeps =
            loaded.keeps(bits, symbol == symbols.end() ? 0 : symbol - symbols.begin() + 1);
        ASSERT_EQ(keeps, formula.holds(subject))
            << formula.text << "\ndata_src " << std::hex << subject.sample.data_src;
        ++pairs;
        kept += keeps;
      }
    }
  }
  EXPECT_GE(pairs, 100'000U);
  EXPECT_NEAR(double(kept) / double(pairs), 0.5, 0.2) << "one answer would nearly always be right";
}

struct NativeSlots : testing::Test {
  lw_slots state{};
  std::vector<lw_program> programs{LW_SLOTS};
  Slots slots{state, programs};

  Result<Loaded> load(const std::string& text) {
    return Loaded::load(slots, compile(parse(text).value(), reference::full_origin()).value());
  }
};

TEST_F(NativeSlots, AgreeWithTheReference) {
  compare_with_reference(slots, [&](const Subject& s) { return slots.offer(s.sample, s.task()); });
  EXPECT_EQ(state.loaded, 0U);
}

TEST_F(NativeSlots, AreTakenOnlyByWhatMustBeRun) {
  const Loaded everything = Loaded::load(slots, compile({}, {}).value()).value();
  const Loaded symbols = load("symbol in (a, b, c, d, e)").value();
  EXPECT_EQ(state.loaded, 0U);
  EXPECT_TRUE(everything.surely_keeps(0));
  EXPECT_FALSE(symbols.is_decided());
  const Loaded stores = load("symbol in (a, b, c, d, e), mem_op == store").value();
  EXPECT_EQ(std::popcount(state.loaded), 1);
}

TEST_F(NativeSlots, RefuseOneTooManyAndKeepNoPartOfIt) {
  std::vector<Loaded> held;
  while (held.size() < LW_SLOTS - 1) held.push_back(load("cpu == 1").value());
  const uint32_t before = state.loaded;
  EXPECT_EQ(load("symbol == a && cpu == 1 || symbol == b && cpu == 2").error().code, EBUSY);
  EXPECT_EQ(state.loaded, before);
  EXPECT_TRUE(load("cpu == 2"));
}

TEST(KernelSlots, AgreeWithTheReference) {
  if (::geteuid() != 0) GTEST_SKIP() << "loading BPF needs root";
  const std::unique_ptr<evaluate_bpf, void (*)(evaluate_bpf*)> probe(evaluate_bpf__open(),
                                                                     evaluate_bpf__destroy);
  ASSERT_TRUE(probe);
  bpf_map__set_max_entries(probe->maps.cpus, libbpf_num_possible_cpus());
  ASSERT_EQ(evaluate_bpf__load(probe.get()), 0);
  const Mapped programs =
      map_shared(bpf_map__fd(probe->maps.programs), LW_SLOTS * sizeof(lw_program)).value();
  Slots slots(probe->bss->slots, {reinterpret_cast<lw_program*>(programs.get()), LW_SLOTS});
  compare_with_reference(slots, [&](const Subject& subject) {
    probe->bss->sample = subject.sample;
    probe->bss->task = subject.task();
    bpf_test_run_opts run = {.sz = sizeof run};
    EXPECT_EQ(bpf_prog_test_run_opts(bpf_program__fd(probe->progs.evaluate), &run), 0);
    EXPECT_EQ(run.retval, 0U);
    return probe->bss->kept;
  });
}

}  // namespace
}  // namespace lw::filter
