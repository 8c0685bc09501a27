// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// The memory that a user instruction is about to touch. It knows what compilers commonly emit, and
// shares nothing with linewatch's decoder, which is under test.
#include <linux/uaccess.h>

#include "standin.h"

#define ANY_REG 0xff
#define WIDE 4  // an immediate of two bytes or four, by the operand's size
#define RMW (ACCESS_LOAD | ACCESS_STORE)

struct opcodes {
  u16 first, last;
  u8 regs;  // the values of ModRM's middle field that the row is for, as a mask
  u8 immediate;
  u8 kind;
};

// The first row that matches holds.
static const struct opcodes table[] = {
    {0x63, 0x63, ANY_REG, 0, ACCESS_LOAD},
    {0x69, 0x69, ANY_REG, WIDE, ACCESS_LOAD},
    {0x6b, 0x6b, ANY_REG, 1, ACCESS_LOAD},
    {0x81, 0x81, BIT(7), WIDE, ACCESS_LOAD},
    {0x81, 0x81, ANY_REG, WIDE, RMW},
    {0x80, 0x83, BIT(7), 1, ACCESS_LOAD},
    {0x80, 0x83, ANY_REG, 1, RMW},
    {0x84, 0x85, ANY_REG, 0, ACCESS_LOAD},
    {0x86, 0x87, ANY_REG, 0, RMW | ACCESS_LOCKED},
    {0x88, 0x89, ANY_REG, 0, ACCESS_STORE},
    {0x8a, 0x8b, ANY_REG, 0, ACCESS_LOAD},
    {0xc6, 0xc6, BIT(0), 1, ACCESS_STORE},
    {0xc7, 0xc7, BIT(0), WIDE, ACCESS_STORE},
    {0xfe, 0xff, BIT(0) | BIT(1), 0, RMW},
    {0x0f10, 0x0f10, ANY_REG, 0, ACCESS_LOAD},
    {0x0f11, 0x0f11, ANY_REG, 0, ACCESS_STORE},
    {0x0f58, 0x0f59, ANY_REG, 0, ACCESS_LOAD},
    {0x0faf, 0x0faf, ANY_REG, 0, ACCESS_LOAD},
    {0x0fb0, 0x0fb1, ANY_REG, 0, RMW},
    {0x0fb6, 0x0fb7, ANY_REG, 0, ACCESS_LOAD},
    {0x0fbe, 0x0fbf, ANY_REG, 0, ACCESS_LOAD},
    {0x0fc0, 0x0fc1, ANY_REG, 0, RMW},
};

static struct opcodes look_up(u16 opcode, int reg) {
  // From add to cmp, which alone leaves its destination as it was.
  if (opcode < 0x40 && !(opcode & 4)) {
    return (struct opcodes){.kind = (opcode & 2) || opcode >= 0x38 ? ACCESS_LOAD : RMW};
  }
  for (const struct opcodes* row = table; row < table + ARRAY_SIZE(table); row++) {
    if (opcode >= row->first && opcode <= row->last && (row->regs & BIT(reg))) return *row;
  }
  return (struct opcodes){};
}

static u64 value(const struct pt_regs* r, int low_bits, bool extended) {
  const u64 values[] = {r->ax, r->cx, r->dx,  r->bx,  r->sp,  r->bp,  r->si,  r->di,
                        r->r8, r->r9, r->r10, r->r11, r->r12, r->r13, r->r14, r->r15};
  return values[extended << 3 | low_bits];
}

int next_access(const struct pt_regs* regs, u64* address) {
  enum { LOCK = 0xf0, NARROW = 0x66, FS = 0x64, REX_B = 1, REX_X = 2, REX_W = 8 };
  u8 code[16];
  if (copy_from_user_nofault(code, (const void __user*)regs->ip, sizeof(code))) return 0;

  const u8* at = code;
  while (at < code + 3 && memchr("\xf0\x66\x64\xf2\xf3", *at, 5)) at++;
  const size_t prefixes = at - code;
  const u8 rex = (*at & 0xf0) == 0x40 ? *at++ : 0;
  u16 opcode = *at++;
  if (opcode == 0x0f) opcode = 0x0f00 | *at++;
  const int mod = *at >> 6, reg = *at >> 3 & 7, rm = *at & 7;
  at++;
  const struct opcodes row = look_up(opcode, reg);
  if (!row.kind || mod == 3) return 0;

  *address = memchr(code, FS, prefixes) ? current->thread.fsbase : 0;
  int base = rm;
  if (rm == 4) {
    const int index = *at >> 3 & 7;
    if (index != 4 || (rex & REX_X)) *address += value(regs, index, rex & REX_X) << (*at >> 6);
    base = *at++ & 7;
  }
  const bool has_base = mod != 0 || base != 5;
  if (has_base) *address += value(regs, base, rex & REX_B);
  if (mod == 1) *address += (s8)*at;
  if (mod == 2 || !has_base) *address += *(const s32*)at;
  if (!has_base && rm == 5) {
    const bool narrow = row.immediate == WIDE && memchr(code, NARROW, prefixes) && !(rex & REX_W);
    *address += regs->ip + (at - code) + sizeof(s32) + (narrow ? 2 : row.immediate);
  }
  return row.kind | (memchr(code, LOCK, prefixes) ? ACCESS_LOCKED : 0);
}
