"""Forms and combinations that a translator to other hardware treats specially."""

from .. import rules
from ..case import Array, Case
from ..tables import SMALL_LAUNCH, expand, instruction, last_type, lines, listing, numbered
from .barrier import await_phase, exchange, new_mbarrier
from .matrix import SPARSE, mma

# Enough flushing arithmetic that a target with a mode register will rather keep it set to flush.
_MOSTLY_FLUSHING = "mov.f32 e, a;\n" + lines("add.rn.ftz.f32 e, e, #.0;", range(1, 6))
_AMONG_FLUSHING = (
    ("{add,sub,mul}{.rn,.rp}.f32 {add,mul}.rm.ftz.f32 {min,max}{,.ftz}.f32 div{.rn,.rp}{,.ftz}.f32 copysign.f32 "
     "add.rn.sat.f32", "f32", "a, b"),
    ("fma{.rn,.rz}{,.ftz}.f32", "f32", "a, b, a"),
    ("{abs,neg}{,.ftz}.f32 sqrt{.rn,.rm}{,.ftz}.f32 cvt{.rpi,.rmi,.sat}{,.ftz}.f32.f32", "f32", "a"),
    ("cvt{.rn,.rz,.rp}.f16.f32", "f16", "a"),
    ("cvt{.rn,.rz,.rp,.rn.relu}.bf16.f32", "bf16", "a"),
    ("cvt{.rni,.rzi,.rpi,.rmi}{,.ftz}.s32.f32", "s32", "a"),
    ("cvt{,.ftz}.f64.f32", "f64", "a"),
    ("setp{.eq,.lt}{,.ftz}.f32", "pred", "a, b"),
    ("testp{.subnormal,.normal}.f32", "pred", "a"),
)


def _subnormal_modes():
    for pattern, result, operands in _AMONG_FLUSHING:
        for mnemonic in expand(pattern):
            rule = rules.for_instruction(mnemonic)
            if rule is rules.exact or mnemonic.startswith("fma"):  # The rule also judges e, and sees two operands.
                rule = rules.any_nan
            yield Case(f"among_flushing/{mnemonic}", f"d:{result} e:f32", "a,b:f32",
                       f"{_MOSTLY_FLUSHING}\n{mnemonic} d, {operands};", grid=(4,), rule=rule)
    yield Case("among_flushing/atom.shared.add.f32", "d,e:f32", "a,b:f32", f"""{_MOSTLY_FLUSHING}
        .shared .f32 tile[128]; mov.u32 %r0, tile; mad.lo.u32 %r0, thread, 4, %r0; st.shared.f32 [%r0], a;
        red.shared.add.f32 [%r0], b; bar.sync 0; ld.shared.f32 d, [%r0];""", grid=(4,))
    for mnemonic in expand("cvt{.rm,.rp}.ftz.bf16.f32"):
        yield instruction(mnemonic, "bf16 f32", name=f"{mnemonic}/any_value")
    for mnemonic in expand("rcp{.rn,.rp}.ftz.f64"):
        yield Case(mnemonic, "d:f64", "a:f64", f"{mnemonic} d, a;")


def _division_by_zero():
    for mnemonic in expand("{div,rem}.{u,s}{16,32,64}"):
        kind = mnemonic[4:]
        yield Case(f"{mnemonic}/by_zero", f"d:{kind}", f"a:{kind} b:zero_{kind}", f"{mnemonic} d, a, b;")


def _short_addresses():
    table = ".const .u32 before[3] = {7, 8, 9}; .const .u32 table[4] = {1, 2, 3, 4};"
    yield Case("address/32_bits.const", "d:b32", "k:0..3",
               "mov.u32 %r0, table; mad.lo.u32 %r0, k, 4, %r0; ld.const.u32 d, [%r0];", table)
    yield Case("address/32_bits.param", "d:b32", "k:0..3",
               "mov.u32 %r0, table; mad.lo.u32 %r0, k, 4, %r0; ld.param.u32 d, [%r0];",
               parameters=((".param .align 4 .b8 table[16]", bytes(range(16))),))
    yield Case("address/32_bits.local", "d:b32", "a:random32 k:0..1", """.local .u32 frame[2]; mov.u32 %r0, frame;
        st.local.u32 [%r0], a; st.local.u32 [%r0+4], k; mad.lo.u32 %r0, k, 4, %r0; ld.local.u32 d, [%r0];""")
    yield Case("address/difference_of_two_variables", "d:b32", "a:random32", """
        .local .u32 one[2], two[2]; mov.u64 %rd0, one; mov.u64 %rd1, two; st.local.u32 [one], 1; st.local.u32 [two], 2;
        sub.u64 %rd2, %rd1, %rd0; add.u64 %rd2, %rd0, %rd2; st.local.u32 [%rd2], a; ld.local.u32 d, [two];""")


def _barriers():
    yield exchange("bar.sync/named_then_all_after_exits", """setp.ge.u32 %p0, warp, 2; @%p0 exit;
        mov.u32 %r0, %ctaid.y; bar.sync 1, 64; bar.sync %r0;""", distance=35)
    yield exchange("barrier.cluster/one_block", "barrier.cluster.arrive; barrier.cluster.wait;")
    yield Case("bar.red/warps_have_exited", "d:u32", "k:0..3",
               "setp.eq.u32 %p0, warp, 1; @%p0 exit; setp.ne.u32 %p0, k, 0; bar.red.popc.u32 d, 0, %p0;")
    yield Case("mbarrier/bytes_come_before_they_are_expected", "d:pred", "", f"""{new_mbarrier(1)}
        @leader mbarrier.complete_tx.shared.b64 [cell], 32; bar.sync 0;
        @leader mbarrier.arrive.expect_tx.shared.b64 _, [cell], 32; {await_phase()} mov.pred d, %p0;""", **SMALL_LAUNCH)


def _matrices():
    for forms, selectors in SPARSE[:2]:
        for form in expand(forms):
            yield mma(f"mma.sp::ordered_metadata.sync.aligned.{form}", "wild", selectors - 1)
    sums = numbered("d", 4)
    yield Case("mma/negative_zero", listing(sums, "f32"), "", """mov.b32 %r0, 0x80008000; mov.b32 %r1, 0x3c003c00;
        mov.f32 %f0, 0f80000000;
        mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {d0, d1, d2, d3}, {%r0, %r0, %r0, %r0}, {%r1, %r1},
        {%f0, %f0, %f0, %f0};""", block=(32,), grid=(1,))


def _out_of_bounds_nans():
    """A tensor copy fills what lies outside with the NaN 0x7ff7."""
    for mnemonic in expand("fma.rn.oob{,.relu}.{f16,bf16}"):
        kind = last_type(mnemonic)
        mark = "\n".join(f"setp.eq.u32 %p0, k, {i}; @%p0 mov.b16 {name}, {bits};" for i, (name, bits) in enumerate(
            (("a", 0x7FF7), ("b", 0x7FF7), ("c", 0x7FF7), ("a", 0xFFF7), ("b", 0xFFF7), ("a", 0x7FF6))))
        yield Case(mnemonic, f"d:{kind}", f"a,b,c:{kind} k:0..8", f"{mark}\n{mnemonic} d, a, b, c;", least_target=90)


def cases():
    yield from _out_of_bounds_nans()
    yield from _subnormal_modes()
    yield from _division_by_zero()
    yield from _short_addresses()
    yield from _barriers()
    yield from _matrices()
    yield Case("red.global.add.f32/zeros_and_tiny_operands", "", "b:f32", """
        mad.wide.u32 %rd0, index, 4, cells; mul.rn.f32 b, b, 0f0D800000; red.global.add.f32 [%rd0], b;""",
               arrays=(Array("cells", "f32", 256, compared=True),))
