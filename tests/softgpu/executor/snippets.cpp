#include "tests/softgpu/executor/snippets.h"

#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <stdexcept>

#include "support/files.h"
#include "support/text.h"

namespace zluda::softgpu {
namespace {

constexpr const char* kFrame = R"(
.amdgcn_target "amdgcn-amd-amdhsa--gfx1100"
.rodata
.p2align 6
.amdhsa_kernel snippet
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_wavefront_size32 1
    .amdhsa_next_free_vgpr 40
    .amdhsa_next_free_sgpr 48
    .amdhsa_group_segment_fixed_size 512
    .amdhsa_private_segment_fixed_size 64
    .amdhsa_enable_private_segment 1
.end_amdhsa_kernel

.macro each_register, instruction
    .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
        \instruction \n
    .endr
.endm
.macro load_vector, n
    global_load_b32 v\n, v39, s[26:27] offset:128*\n
.endm
.macro store_vector, n
    global_store_b32 v39, v\n, s[26:27] offset:128*\n
.endm

.text
.p2align 8
.type snippet, @function
snippet:
    s_load_b128 s[20:23], s[0:1], 0
    s_load_b128 s[24:27], s[0:1], 16
    s_load_b64 s[28:29], s[0:1], 32
    v_lshlrev_b32 v39, 2, v0
    s_waitcnt lgkmcnt(0)
    each_register load_vector
    s_load_b512 s[0:15], s[26:27], 4096
    s_load_b256 s[32:39], s[26:27], 4160
    s_waitcnt 0
    s_mov_b32 vcc_lo, s32
    s_mov_b32 exec_lo, s33
    s_cmp_lg_u32 s34, 0
    s_setreg_b32 hwreg(HW_REG_MODE), s35
    s_mov_b32 m0, s36
    s_swappc_b64 s[30:31], s[28:29]

    s_waitcnt 0
    s_mov_b32 s33, exec_lo
    s_cselect_b32 s34, 1, 0
    s_getreg_b32 s35, hwreg(HW_REG_MODE)
    s_mov_b32 exec_lo, -1
    each_register store_vector
    .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
        v_writelane_b32 v0, s\n, \n
    .endr
    v_writelane_b32 v0, vcc_lo, 16
    v_writelane_b32 v0, s33, 17
    v_writelane_b32 v0, s34, 18
    v_writelane_b32 v0, s35, 19
    v_writelane_b32 v0, m0, 20
    s_mov_b32 exec_lo, (1 << 21) - 1
    v_add_nc_u32 v39, 4096, v39
    global_store_b32 v39, v0, s[26:27]
    s_endpgm
)";

}  // namespace

std::string assemble_snippets(const std::vector<std::string>& snippets) {
    std::string source = kFrame;
    for (size_t number = 0; number < snippets.size(); ++number) {
        source += concat("snippet_", number, ":\n", snippets[number], "\ns_setpc_b64 s[30:31]\n");
    }
    const std::filesystem::path output = std::filesystem::temp_directory_path() / concat("snippets-", getpid(), ".co");
    const std::string command =
        concat("'" CLANG "' -target amdgcn-amd-amdhsa -mcpu=gfx1100 -x assembler - -o '", output.string(), "'");
    FILE* assembler = popen(command.c_str(), "w");  // NOLINT(bugprone-command-processor)
    if (!assembler) throw std::runtime_error("cannot start the assembler");
    std::fputs(source.c_str(), assembler);
    if (pclose(assembler) != 0) throw std::runtime_error("the snippets do not assemble");
    std::string elf = read_file(output);
    std::filesystem::remove(output);
    return elf;
}

SnippetGpu::SnippetGpu(const std::string& elf, const Options& options)
    : gpu_(elf, options),
      arguments_{gpu_.map(buffers_[0]), gpu_.map(buffers_[1], true, true), gpu_.map(buffers_[2], false),
                 gpu_.map(std::as_writable_bytes(std::span(&registers_, 1))), 0} {}

std::optional<Fault> SnippetGpu::run(size_t number, Registers& registers) {
    for (size_t n = 0; n < buffers_[0].size(); ++n) buffers_[0].data()[n] = std::byte(n);
    buffers_[1] = buffers_[2] = buffers_[0];
    arguments_.back() = gpu_.symbol(concat("snippet_", number));
    registers_ = registers;
    std::optional<Fault> fault = gpu_.run("snippet", arguments_);
    registers = registers_;
    return fault;
}

}  // namespace zluda::softgpu
