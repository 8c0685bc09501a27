#include "decode/recover.h"

#include <Zydis/Zydis.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>
#include <vector>

namespace lw::decode {
namespace {

using Code = std::vector<uint8_t>;
enum Register { rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi };

constexpr uint64_t kIp = 0x401800;
constexpr uint64_t kObject = 0x7f0000001000;
constexpr uint64_t kStack = 0x7ffc00000000;

Code operator+(Code first, const Code& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// The instructions of these tests, named in the order of Intel's syntax.
Code lock_add_at_rdi_8() {
  return {0xf0, 0x48, 0x83, 0x47, 0x08, 0x01};
}
Code load_ecx_from_rdi_4() {
  return {0x8b, 0x4f, 0x04};
}
Code store_to_rdi_16() {
  return {0x48, 0x89, 0x47, 0x10};
}
Code load_rax_from_rax_8() {
  return {0x48, 0x8b, 0x40, 0x08};
}
Code load_rax_from_frame() {  // [rbp-24]
  return {0x48, 0x8b, 0x45, 0xe8};
}
Code inc_rdx() {
  return {0x48, 0xff, 0xc2};
}
Code pause() {
  return {0xf3, 0x90};
}

// A sample taken after `ran`, with `next` still to run. A return stands before it.
lw_registers after(const Code& ran, const std::map<int, uint64_t>& registers = {{rdi, kObject}},
                   const Code& next = {0xc3}) {
  lw_registers sample{.sample = {.ip = kIp}, .before_size = LW_CODE_BEFORE};
  std::ranges::fill(sample.before, 0xc3);
  std::ranges::copy(ran, std::end(sample.before) - ran.size());
  std::ranges::copy(next, sample.at);
  sample.values[rsp] = kStack;
  sample.values[rbp] = kStack + 64;
  sample.values[LW_VALUE_IP] = kIp;
  for (const auto& [index, value] : registers) sample.values[index] = value;
  return sample;
}

void expect_access(const Recovered& found, uint64_t address, lw_op op, unsigned size) {
  ASSERT_EQ(found.miss, Miss::none);
  EXPECT_EQ(found.address, address);
  EXPECT_EQ(found.shape->op, op);
  EXPECT_EQ(found.shape->size, size);
}

TEST(Tick, TakesTheAccessJustBeforeIt) {
  const Recovered update = recover_tick(after(lock_add_at_rdi_8()));
  expect_access(update, kObject + 8, LW_OP_RMW, 8);
  EXPECT_TRUE(update.shape->locked);
  EXPECT_EQ(update.ip, kIp - lock_add_at_rdi_8().size());
  expect_access(recover_tick(after(load_ecx_from_rdi_4())), kObject + 4, LW_OP_LOAD, 4);
  expect_access(recover_tick(after(store_to_rdi_16())), kObject + 16, LW_OP_STORE, 8);
}

TEST(Tick, LooksBackThreeInstructionsAndNoFurther) {
  const Code two_on = load_ecx_from_rdi_4() + inc_rdx() + inc_rdx();
  expect_access(recover_tick(after(two_on)), kObject + 4, LW_OP_LOAD, 4);
  EXPECT_EQ(recover_tick(after(two_on + inc_rdx())).miss, Miss::no_memory_operand);
}

TEST(Tick, LooksBackPastFences) {
  const Code mfence = {0x0f, 0xae, 0xf0};
  const Code lock_add_zero_to_stack = {0xf0, 0x83, 0x44, 0x24, 0xc0, 0x00};
  for (const Code& fence : {mfence, lock_add_zero_to_stack}) {
    expect_access(recover_tick(after(store_to_rdi_16() + fence)), kObject + 16, LW_OP_STORE, 8);
  }
}

TEST(Tick, StopsAtABranch) {
  const Code call = {0xe8, 0x00, 0x01, 0x00, 0x00};
  EXPECT_EQ(recover_tick(after(store_to_rdi_16() + call)).miss, Miss::after_branch);
}

TEST(Tick, TakesASpinLoopsNextPoll) {
  const Recovered found = recover_tick(after(pause(), {{rdi, kObject}}, load_ecx_from_rdi_4()));
  expect_access(found, kObject + 4, LW_OP_LOAD, 4);
  EXPECT_EQ(found.ip, kIp);
}

TEST(Tick, TakesBackAPointersLaterStep) {
  const Code add_rdi_64 = {0x48, 0x83, 0xc7, 0x40};
  expect_access(recover_tick(after(store_to_rdi_16() + add_rdi_64, {{rdi, kObject + 64}})),
                kObject + 16, LW_OP_STORE, 8);
}

TEST(Tick, ReplaysABaseThatTheLoadOverwrote) {
  const Code lea_rax_rdi_32 = {0x48, 0x8d, 0x47, 0x20};
  const auto sample = after(lea_rax_rdi_32 + load_rax_from_rax_8(), {{rdi, kObject}, {rax, 7}});
  expect_access(recover_tick(sample), kObject + 40, LW_OP_LOAD, 8);
}

TEST(Tick, LearnsWhereAnOverwrittenBaseWasLoadedFrom) {
  lw_registers sample = after(load_rax_from_frame() + load_rax_from_rax_8(), {{rax, 7}});
  const Recovered first = recover_tick(sample);
  EXPECT_EQ(first.miss, Miss::overwritten_base);
  ASSERT_TRUE(first.recipe);
  EXPECT_EQ(first.recipe->key, lw_recipe_key(&sample));
  ASSERT_EQ(first.recipe->peeks, 1U);

  // As the BPF program follows it.
  sample.peeked_at[0] = sample.values[first.recipe->bases[0]] + first.recipe->offsets[0];
  EXPECT_EQ(sample.peeked_at[0], sample.values[rbp] - 24);
  sample.values[LW_VALUE_PEEK] = kObject;
  sample.peeks = 1;
  expect_access(recover_tick(sample), kObject + 8, LW_OP_LOAD, 8);
}

TEST(Tick, GuessesNothingForAWalkAlongAList) {
  const Code store_rax_to_frame = {0x48, 0x89, 0x45, 0xe8};
  const Recovered found = recover_tick(
      after(load_rax_from_frame() + load_rax_from_rax_8() + store_rax_to_frame, {{rax, kObject}}));
  EXPECT_EQ(found.miss, Miss::overwritten_base);
  EXPECT_FALSE(found.recipe);
}

TEST(Tick, ResolvesGlobalsAndThreadLocals) {
  const Code inc_at_rip_256 = {0x48, 0xff, 0x05, 0x00, 0x01, 0x00, 0x00};
  expect_access(recover_tick(after(inc_at_rip_256)), kIp + 256, LW_OP_RMW, 8);
  lw_registers local = after({0x64, 0x48, 0x8b, 0x04, 0x25, 0xf8, 0xff, 0xff, 0xff});  // fs:[-8]
  local.thread_pointer = kObject;
  expect_access(recover_tick(local), kObject - 8, LW_OP_LOAD, 8);
}

TEST(Tick, SaysWhyThereIsNoAddress) {
  EXPECT_EQ(recover_tick(lw_registers{.sample = {.ip = kIp}}).miss, Miss::no_code);
  EXPECT_EQ(recover_tick(after(load_rax_from_frame())).miss, Miss::stack);
  EXPECT_EQ(recover_tick(after(store_to_rdi_16(), {{rdi, 8}})).miss, Miss::impossible_address);
  EXPECT_EQ(recover_tick(after(store_to_rdi_16(), {{rdi, ~kObject}})).miss,
            Miss::impossible_address);
  EXPECT_EQ(recover_tick(after({0x65, 0x48, 0x8b, 0x07})).miss, Miss::per_cpu);  // gs:[rdi]
  const Code lea = {0x48, 0x8d, 0x47, 0x20};
  const Code prefetch = {0x0f, 0x18, 0x0f};
  const Code long_nop = {0x0f, 0x1f, 0x47, 0x00};
  for (const Code& code : {lea, prefetch, long_nop}) {
    EXPECT_EQ(recover_tick(after(code)).miss, Miss::no_memory_operand);
  }
}

TEST(Trap, GivesTheBytesWithinTheWatchedWord) {
  lw_registers trap = after(load_ecx_from_rdi_4());
  trap.sample.addr = kObject;
  expect_access(recover_trap(trap), kObject + 4, LW_OP_LOAD, 4);
  trap.sample.addr = kObject + 8;
  EXPECT_FALSE(recover_trap(trap).shape);
}

TEST(Shape, TellsLocksAndNilChecks) {
  const Code xchg = {0x87, 0x07};
  EXPECT_TRUE(shape_at(xchg)->locked && shape_at(xchg)->acquires);
  EXPECT_FALSE(shape_at(lock_add_at_rdi_8())->acquires);
  const Code test_al = {0x84, 0x07};
  EXPECT_TRUE(shape_at(test_al + inc_rdx())->only_checks);
  EXPECT_FALSE(shape_at(test_al + Code{0x74, 0x02})->only_checks);  // a jump uses the result
  EXPECT_FALSE(shape_at(Code(16)));
}

TEST(Tick, ComputesAnyOperandAsTheEncoderMeantIt) {
  std::mt19937_64 random(1);
  const auto any_register = [&] {
    const int index = int(random() % 14);
    return index < rsp ? index : index + 2;
  };
  for (int round = 0; round < 5000; ++round) {
    const int base = any_register();
    const int index = any_register();
    const uint8_t size = 1 << random() % 4;
    const uint8_t scale = 1 << random() % 4;
    const int64_t displacement = int32_t(random()) >> random() % 31;
    ZydisEncoderRequest request{.mnemonic = ZYDIS_MNEMONIC_INC, .operand_count = 1};
    request.operands[0].type = ZYDIS_OPERAND_TYPE_MEMORY;
    request.operands[0].mem = {ZydisRegister(ZYDIS_REGISTER_RAX + base),
                               ZydisRegister(ZYDIS_REGISTER_RAX + index), scale, displacement,
                               size};
    Code code(ZYDIS_MAX_INSTRUCTION_LENGTH);
    ZyanUSize length = code.size();
    ASSERT_TRUE(ZYAN_SUCCESS(ZydisEncoderEncodeInstruction(&request, code.data(), &length)));
    code.resize(length);

    const lw_registers sample = after(code, {{base, kObject}, {index, random() % 4096}});
    const uint64_t address = sample.values[base] + sample.values[index] * scale + displacement;
    expect_access(recover_tick(sample), address, LW_OP_RMW, size);
  }
}

}  // namespace
}  // namespace lw::decode
