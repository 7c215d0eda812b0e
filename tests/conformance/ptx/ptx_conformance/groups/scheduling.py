"""More ways for the lanes of a warp to wait for each other, and what must still work once they have drifted apart."""

from ..case import Array, Case
from ..tables import lines, spin
from .barrier import exchange
from .progress import MEETINGS

_LAUNCH = {"block": (64,), "grid": (2,), "least_target": 70}
_WORD = ".shared .align 256 .u32 tile[64]; mov.u32 %r1, tile; mad.lo.u32 %r1, thread, 4, %r1;"
_SHUFFLE = "shfl.sync.bfly.b32 %r2, d, 1, 31, -1; mad.lo.u32 d, d, 3, %r2;"
# Sends the lanes through both arms of a branch to meet, after which a compiler cannot count on them being together.
_SCATTER = f"""mov.b32 d, a; setp.eq.u32 %p7, k, 0; @%p7 bra scatter;
    not.b32 d, d; {_SHUFFLE} bra gathered;
    scatter: {_SHUFFLE}
    gathered:"""


def _case(name, body, declarations="", **options):
    return Case(f"scheduling/{name}", "d:b32", "a:random32 k:0..1 n:1..5", body, declarations, **{**_LAUNCH, **options})


def _meetings():
    for name, code in MEETINGS.items():
        yield _case(f"{name}/in_different_rounds", f"""{_WORD} mov.u32 %r3, 0;
            again: add.u32 %r3, %r3, 1; setp.ne.u32 %p0, %r3, n; @%p0 bra skip; {code}
            skip: setp.lt.u32 %p0, %r3, 5; @%p0 bra again;""")
        yield _case(f"{name}/in_callees", "setp.eq.u32 %p0, k, 0; @%p0 call (d), one, (a, thread); "
                    "@!%p0 call (d), two, (a, thread);", ".shared .align 256 .u32 tile[64];\n" + lines(f"""
            .func (.reg .b32 d) #(.reg .b32 a, .reg .b32 thread) {{
                .reg .b32 %r1; .reg .pred %p1; mov.u32 %r1, tile; mad.lo.u32 %r1, thread, 4, %r1; {code} ret;
            }}""", ("one", "two")))
    yield _case("shfl/loops_share_a_header", f"""mov.b32 d, a; mov.u32 %r3, 0; mov.u32 %r4, 3;
        again: add.u32 %r3, %r3, 1; add.u32 d, d, %r3; setp.lt.u32 %p0, %r3, n; @%p0 bra again;
        {_SHUFFLE} mov.u32 %r3, 0; sub.u32 %r4, %r4, 1; setp.ne.u32 %p0, %r4, 0; @%p0 bra again;""")
    yield _case("shfl/loop_meets_straight_code", f"""mov.b32 d, a; setp.eq.u32 %p0, k, 0; @%p0 bra other;
        {_SHUFFLE} {_SHUFFLE} {_SHUFFLE} bra join;
        other: mov.u32 %r3, 3;
        again: .pragma "nounroll"; {_SHUFFLE} sub.u32 %r3, %r3, 1; setp.ne.u32 %p0, %r3, 0; @%p0 bra again;
        join:""")
    yield _case("shfl/three_arms", f"""targets: .branchtargets zero, one, two; mov.b32 d, a; rem.u32 %r0, n, 3;
        brx.idx %r0, targets;
        zero: {_SHUFFLE} bra join;
        one: not.b32 d, d; {_SHUFFLE} bra join;
        two: brev.b32 d, d; {_SHUFFLE} add.u32 d, d, 1;
        join:""")
    yield _case("shfl/tiles_in_both_arms", """and.b32 %r0, lane, 24; shl.b32 %r0, 255, %r0;
        setp.eq.u32 %p0, k, 0; @%p0 bra other;
        shfl.sync.bfly.b32 d, a, 3, 0x181f, %r0; bra join;
        other: not.b32 a, a; shfl.sync.bfly.b32 d, a, 3, 0x181f, %r0; add.u32 d, d, 1;
        join:""")
    for block in ((16, 4), (32, 2), (8, 2, 4)):
        yield _case(f"shfl/rows_of_{block[0]}_in_both_arms", f"""mov.b32 d, a; mov.u32 %r0, %tid.y;
            setp.eq.u32 %p0, %r0, 1; @%p0 bra other;
            shfl.sync.bfly.b32 d, d, 24, 31, -1; bra join;
            other: not.b32 d, d; shfl.sync.bfly.b32 d, d, 24, 31, -1; add.u32 d, d, 1;
            join: {_SHUFFLE}""", block=block)
    yield _case("vote/both_arms_after_exits", """setp.eq.u32 %p0, n, 2; @%p0 exit; setp.lt.s32 %p1, a, 0;
        setp.eq.u32 %p0, k, 0; @%p0 bra other;
        vote.sync.ballot.b32 d, %p1, -1; bra join;
        other: vote.sync.ballot.b32 d, !%p1, -1; not.b32 d, d;
        join:""")
    yield exchange("scheduling/named_barrier_from_both_arms", """shr.u32 %r0, warp, 1; add.u32 %r0, %r0, 1;
        setp.lt.s32 %p0, a, 0; @%p0 bra other;
        barrier.sync %r0, 64; bra join;
        other: not.b32 a, a; st.shared.u32 [mine], a; barrier.sync %r0, 64;
        join:""", distance=35, least_target=70)
    yield _case("barrier.red_from_both_arms", """setp.lt.s32 %p1, a, 0; setp.eq.u32 %p0, k, 0; @%p0 bra other;
        barrier.red.popc.u32 d, 0, %p1; bra join;
        other: barrier.red.popc.u32 d, 0, !%p1; not.b32 d, d;
        join:""")


def _afterwards():
    yield _case("then_barrier_in_loop", f"""{_WORD} {_SCATTER} mov.u32 %r3, 3; xor.b32 %r4, %r1, 132;
        again: st.shared.u32 [%r1], d; bar.sync 0; ld.shared.u32 %r2, [%r4]; mad.lo.u32 d, d, 5, %r2; bar.sync 0;
        sub.u32 %r3, %r3, 1; setp.ne.u32 %p0, %r3, 0; @%p0 bra again;""")
    yield _case("then_divergent_loop_and_redux", f"""{_SCATTER}
        again: mad.lo.u32 d, d, 7, n; sub.u32 n, n, 1; setp.ne.u32 %p0, n, 0; @%p0 bra again;
        redux.sync.xor.b32 d, d, -1;""")
    yield _case("then_mma", f"""{_SCATTER} """
                f"""mma.sync.aligned.m8n8k16.row.col.s32.s8.u8.s32 {{%r3, %r4}}, {{d}}, {{a}}, {{n, k}};
        xor.b32 d, %r3, %r4;""")
    values = range(10, 50)
    yield _case("many_values_kept", f"""{lines('mad.lo.u32 %r#, a, #, n;', values)} cvt.rn.f64.u32 %fd0, a;
        setp.gt.u32 %p1, n, 2; {_SCATTER} {lines('xor.b32 %r#, %r#, d; mad.lo.u32 d, d, 3, %r#;', values)} {_SHUFFLE}
        {lines('add.u32 d, d, %r#;', values)} cvt.rzi.u32.f64 %r0, %fd0; @%p1 add.u32 d, d, %r0;""")


def _locks():
    heap = (Array("heap", "zero_u64", 4),)
    section = "ld.volatile.global.u32 %r2, [%rd0+4]; add.u32 %r2, %r2, a; st.volatile.global.u32 [%rd0+4], %r2;"
    for name, take in (("exch", "atom.global.exch.b32 %r1, [%rd0], 1;"), ("or", "atom.global.or.b32 %r1, [%rd0], 1;")):
        yield _case(f"lock/{name}_in_divergent_loop", f"""mad.wide.u32 %rd0, k, 8, heap;
            again: {spin('take', take + ' setp.eq.u32 %p0, %r1, 0;')}
            membar.gl; {section} membar.gl; atom.global.exch.b32 %r1, [%rd0], 0;
            sub.u32 n, n, 2; setp.gt.s32 %p2, n, 0; @%p2 bra again;
            barrier.sync 0; ld.volatile.global.u32 d, [%rd0+4];""", arrays=heap, grid=(1,))
    yield _case("lock/tickets", f"""mov.u64 %rd0, heap; atom.global.add.u32 %r3, [heap+8], 1;
        {spin('wait', 'ld.acquire.gpu.global.u32 %r1, [heap]; setp.eq.u32 %p0, %r1, %r3;')}
        {section} red.release.gpu.global.add.u32 [heap], 1;
        barrier.sync 0; ld.volatile.global.u32 d, [heap+4];""", arrays=heap, grid=(1,))


def cases():
    yield from _meetings()
    yield from _afterwards()
    yield from _locks()
