/* A plug-in for qemu-user 7 or 8 that counts how often each block of aarch64 code runs. At each
 * getppid it writes the counts since the last one to stdout, as lines of `block COUNT CODE...`
 * and then `end`. Debian has no header for the few functions that it needs. */

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef void Translated(uint64_t plugin, void* block);
typedef void Executed(unsigned cpu, void* data);
typedef void Called(uint64_t plugin, unsigned cpu, int64_t number, uint64_t, uint64_t, uint64_t,
                    uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t plugin, Translated* callback);
void qemu_plugin_register_vcpu_tb_exec_cb(void* block, Executed* callback, int flags, void* data);
void qemu_plugin_register_vcpu_syscall_cb(uint64_t plugin, Called* callback);
size_t qemu_plugin_tb_n_insns(const void* block);
void* qemu_plugin_tb_get_insn(const void* block, size_t index);
const void* qemu_plugin_insn_data(const void* instruction);

int qemu_plugin_version = 1;

typedef struct Block {
  struct Block* next;
  uint64_t runs;
  size_t size;
  uint32_t code[];
} Block;

static Block* blocks;

static void count(unsigned cpu, void* block) {
  (void)cpu;
  ++((Block*)block)->runs;
}

static void watch(uint64_t plugin, void* translated) {
  (void)plugin;
  const size_t size = qemu_plugin_tb_n_insns(translated);
  Block* block = malloc(sizeof(Block) + size * sizeof(uint32_t));
  if (block == NULL) abort();
  *block = (Block){blocks, 0, size};
  for (size_t i = 0; i < size; ++i) {
    block->code[i] =
        *(const uint32_t*)qemu_plugin_insn_data(qemu_plugin_tb_get_insn(translated, i));
  }
  blocks = block;
  qemu_plugin_register_vcpu_tb_exec_cb(translated, count, 0, block);
}

static void report(uint64_t plugin, unsigned cpu, int64_t number, uint64_t a, uint64_t b,
                   uint64_t c, uint64_t d, uint64_t e, uint64_t f, uint64_t g, uint64_t h) {
  (void)plugin, (void)cpu, (void)a, (void)b, (void)c, (void)d, (void)e, (void)f, (void)g, (void)h;
  enum { getppid_call = 173 };
  if (number != getppid_call) return;
  for (Block* block = blocks; block != NULL; block = block->next) {
    if (block->runs == 0) continue;
    printf("block %lu", block->runs);
    for (size_t i = 0; i < block->size; ++i) printf(" %08x", block->code[i]);
    putchar('\n');
    block->runs = 0;
  }
  puts("end");
  fflush(stdout);
}

int qemu_plugin_install(uint64_t plugin, const void* system, int count, char** arguments) {
  (void)system, (void)count, (void)arguments;
  qemu_plugin_register_vcpu_tb_trans_cb(plugin, watch);
  qemu_plugin_register_vcpu_syscall_cb(plugin, report);
  return 0;
}
