"""The instructions that random programs are made of, each used only where its result is fully defined.

A template is one or more statements. `{=r}` is the destination, from the pool r, and `{r}` a source from it:

    p            predicates            h, r, d      integers of 16, 32 and 64 bits
    e, b, f, g   f16, bf16, f32, f64   t, u, v, q   scratch of 32, 64 and 16 bits, and a scratch predicate

`{%r}` is a source that must be a register, `{#n}` a constant below n, and `<a|b>` a random choice. The bits of a NaN
are not defined, so floats have pools of their own and reach the integers only through `canonical_bits`.
"""

INTEGERS = {"h": 16, "r": 32, "d": 64}
FLOATS = {"e": "f16", "b": "bf16", "f": "f32", "g": "f64"}
WIDTHS = {**INTEGERS, "e": 16, "b": 16, "f": 32, "g": 64}
SCRATCH = {16: "v", 32: "t", 64: "u"}
ROUND = "<rn|rz|rm|rp>"
TO_INTEGER = "<rni|rzi|rmi|rpi>"
FLOAT_COMPARE = "<eq|ne|lt|le|gt|ge|equ|neu|ltu|leu|gtu|geu|num|nan>"


def canonical_bits(pool: str, source: str, destination: str) -> str:
    """Copies a float's bits, with one value for every NaN."""
    width = WIDTHS[pool]
    infinity = {"e": 0x7C00, "b": 0x7F80, "f": 0x7F800000, "g": 0x7FF << 52}[pool]
    magnitude = f"m{width}"
    return (
        f"and.b{width} {magnitude}, {source}, {2 ** (width - 1) - 1}; setp.gt.u{width} q, {magnitude}, {infinity}; "
        f"selp.b{width} {destination}, {2 ** (width - 1) - 1}, {source}, q;"
    )


def _integer(pool: str) -> list[str]:
    width = INTEGERS[pool]
    scratch = SCRATCH[width]
    templates = [
        "<add|sub|min|max|mul.lo|mul.hi>.<u|s>W D, A, A;",
        "<add|sub|mul.lo>.sW D, A, A;",
        "<mad.lo|mad.hi|sad>.<u|s>W D, A, A, A;",
        "<abs|neg>.sW D, A;",
        "<and|or|xor>.bW D, A, A;",
        "xor.bW D, A, A;",
        "<not|cnot>.bW D, A;",
        f"<shl.b|shr.u|shr.s>W D, A, {{#{width + 4}}};",
        f"and.b32 t, {{r}}, <{width - 1}|{2 * width - 1}|-1>; <shl.b|shr.u|shr.s>W D, A, t;",
        f"mov.bW {scratch}, A; setp.eq.bW q, {scratch}, 0; selp.bW {scratch}, 7, {scratch}, q; "
        f"<div|rem>.<u|s>W D, A, {scratch};",
        "<div|rem>.<u|s>W D, A, <3|7|10|16|255|1000|-5>;",
        "setp.<eq|ne|lt|le|gt|ge>.<u|s>W {=p}, A, A;",
        "setp.<lt|ge|eq>.<and|or|xor>.<u|s>W {=p}, A, A, <|!>{p};",
        "set.<eq|lt|ge>.<u|s>32.<u|s>W {=r}, A, A;",
        "selp.bW D, A, A, {p};",
        "slct.<u|s>W.s32 D, A, A, {r};",
        "cvt.<u|s>W.<u8|s8|u16|s16|u32|s32|u64|s64> D, {%d};",
        f"cvt.<u8|s8|u16|s16|u32|s32>.<u|s>W {{=r}}, {{%{pool}}};",
        f"cvt.{ROUND}<|.sat>.f32.<u|s>W {{=f}}, {{%{pool}}};",
        f"cvt.{ROUND}.f64.<u|s>W {{=g}}, {{%{pool}}};",
        f"cvt.{ROUND}.f16.<u|s>W {{=e}}, {{%{pool}}};",
        f"cvt.{TO_INTEGER}<|.ftz>.<u|s>W.f32 D, {{%f}};",
        f"cvt.{TO_INTEGER}.<u|s>W.f64 D, {{%g}};",
        f"cvt.{TO_INTEGER}.<u|s>W.f16 D, {{%e}};",
    ]
    if width > 16:
        templates += [
            "<popc|clz>.bW {=r}, A;",
            "bfind<|.shiftamt>.<u|s>W {=r}, A;",
            "brev.bW D, A;",
            f"bfe.<u|s>W D, A, {{#{width + 4}}}, {{#{width + 4}}};",
            f"and.b32 t, {{r}}, 63; bfe.<u|s>W D, A, t, {{#{width}}};",
            f"and.b32 t, {{r}}, 63; bfi.bW D, A, A, t, {{#{width}}};",
            f"add.cc.uW {scratch}, A, A; addc.cc.uW {scratch}, A, {scratch}; addc.uW D, A, {scratch};",
            f"sub.cc.uW {scratch}, A, A; subc.cc.uW {scratch}, A, {scratch}; subc.uW D, A, {scratch};",
            f"mad.lo.cc.uW {scratch}, A, A, A; madc.hi.uW D, A, A, {scratch};",
        ]
    return [_specialise(template, pool) for template in templates]


def _specialise(template: str, pool: str) -> str:
    for letter, meaning in (("W", str(WIDTHS[pool])), ("D", f"{{={pool}}}"), ("A", f"{{{pool}}}")):
        template = template.replace(letter, meaning)
    return template


INTEGER = [
    *_integer("h"),
    *_integer("r") * 2,
    *_integer("d"),
    "mul.wide.<u|s>16 {=r}, {h}, {h};",
    "mul.wide.<u|s>32 {=d}, {r}, {r};",
    "mad.wide.<u|s>32 {=d}, {r}, {r}, {d};",
    "<add|sub>.sat.s32 {=r}, {r}, {r};",
    "mad.hi.sat.s32 {=r}, {r}, {r}, {r};",
    "mul24.<lo|hi>.<u|s>32 {=r}, {r}, {r};",
    "mad24.<lo|hi>.<u|s>32 {=r}, {r}, {r}, {r};",
    "dp4a.<u|s>32.<u|s>32 {=r}, {r}, {r}, {r};",
    "dp2a.<lo|hi>.<u|s>32.<u|s>32 {=r}, {r}, {r}, {r};",
    "lop3.b32 {=r}, {r}, {r}, {r}, {#256};",
    "shf.<l|r>.<clamp|wrap>.b32 {=r}, {r}, {r}, {r};",
    "shf.<l|r>.<clamp|wrap>.b32 {=r}, {r}, {r}, {#40};",
    "prmt.b32 {=r}, {r}, {r}, {#65536};",
    "prmt.b32<|.f4e|.b4e|.rc8|.ecl|.ecr|.rc16> {=r}, {r}, {r}, {%r};",
    "and.b32 t, {r}, 63; szext.<clamp|wrap>.<u|s>32 {=r}, {r}, t;",
    "and.b32 t, {r}, 63; bmsk.<clamp|wrap>.b32 {=r}, t, {#40};",
    "cvt.sat.<u8|s8|u16|s16|u32>.<s32|s64|u64> {=r}, {%d};",
    "cvt.pack.sat.<u8|s8|u4|s4>.s32.b32 {=r}, {%r}, {%r}, {%r};",
    "<vabsdiff4|vadd4|vmin2|vavrg2>.<u|s>32.<u|s>32.<u|s>32<|.sat|.add> {=r}, {%r}, {%r}, {%r};",
    "mov.b32 {=r}, { {%h}, {%h} };",
    "mov.b64 {=d}, { {%r}, {%r} };",
    "mov.b64 { t, {=r} }, {%d};",
    "mov.b32 { v, {=h} }, {%r};",
    "<and|or|xor>.pred {=p}, {p}, {p};",
    "not.pred {=p}, {p};",
]

FLOAT = [
    *[f"<add|sub|mul>.{ROUND}<||.ftz><|||.sat>.f32 {{=f}}, {{f}}, {{f}};"] * 4,
    *[f"fma.{ROUND}<||.ftz><|||.sat>.f32 {{=f}}, {{f}}, {{f}}, {{f}};"] * 2,
    "<add|sub|mul>.rn.f32 {=f}, {f}, {f};",
    f"div.{ROUND}<|.ftz>.f32 {{=f}}, {{f}}, {{f}};",
    f"<sqrt|rcp>.{ROUND}<|.ftz>.f32 {{=f}}, {{f}};",
    "<min|max><|.ftz><|.NaN>.f32 {=f}, {f}, {f};",
    "<abs|neg><|.ftz>.f32 {=f}, {f};",
    *[f"<add|sub|mul>.{ROUND}.f64 {{=g}}, {{g}}, {{g}};"] * 3,
    f"fma.{ROUND}.f64 {{=g}}, {{g}}, {{g}}, {{g}};",
    f"div.{ROUND}.f64 {{=g}}, {{g}}, {{g}};",
    f"<sqrt|rcp>.{ROUND}.f64 {{=g}}, {{g}};",
    "<min|max>.f64 {=g}, {g}, {g};",
    "<abs|neg>.f64 {=g}, {g};",
    "<add|sub|mul>.rn<||.ftz><|||.sat>.f16 {=e}, {e}, {e};",
    "fma.rn<||.ftz><||.sat|.relu>.f16 {=e}, {e}, {e}, {e};",
    "<min|max><|.ftz><|.NaN>.f16 {=e}, {e}, {e};",
    "fma.rn<|.relu>.bf16 {=b}, {b}, {b}, {b};",
    "<min|max><|.NaN>.bf16 {=b}, {b}, {b};",
    f"setp.{FLOAT_COMPARE}<|.ftz>.f32 {{=p}}, {{f}}, {{f}};",
    f"setp.{FLOAT_COMPARE}.f64 {{=p}}, {{g}}, {{g}};",
    f"setp.{FLOAT_COMPARE}.f16 {{=p}}, {{e}}, {{e}};",
    f"set.{FLOAT_COMPARE}.f32.f32 {{=f}}, {{f}}, {{f}};",
    "testp.<finite|infinite|number|notanumber|normal|subnormal>.f32 {=p}, {f};",
    "selp.f32 {=f}, {f}, {f}, {p};",
    "selp.f64 {=g}, {g}, {g}, {p};",
    "slct<|.ftz>.b32.f32 {=r}, {r}, {r}, {f};",
    "mov.b32 t, {r}; or.b32 t, t, 1; and.b32 t, t, 0xbfffffff; copysign.f32 {=f}, t, {f};",
    f"cvt.{TO_INTEGER}<|.ftz>.f32.f32 {{=f}}, {{%f}};",
    f"cvt.{TO_INTEGER}.f64.f64 {{=g}}, {{%g}};",
    f"cvt.{TO_INTEGER}.f16.f16 {{=e}}, {{%e}};",
    "cvt<.sat|.ftz|.ftz.sat>.f32.f32 {=f}, {%f};",
    f"cvt.{ROUND}<||.ftz><|||.sat>.f32.f64 {{=f}}, {{%g}};",
    "cvt<|.ftz>.f64.f32 {=g}, {%f};",
    f"cvt.{ROUND}<||.ftz>.f16.f32 {{=e}}, {{%f}};",
    f"cvt.{ROUND}.f16.f64 {{=e}}, {{%g}};",
    "cvt.<rn|rz><|.relu>.bf16.f32 {=b}, {%f};",
    "cvt.f32.f16 {=f}, {%e};",
    "cvt.f32.bf16 {=f}, {%b};",
    "mov.b32 {=f}, {%r};",
    "mov.b64 {=g}, {%d};",
    "mov.b32 t, {%f}; " + canonical_bits("f", "t", "{=r}"),
    "mov.b64 u, {%g}; " + canonical_bits("g", "u", "{=d}"),
]

# `frame` is the address of 64 bytes of local memory, and `own` that of the thread's 16 bytes of shared memory. Each
# has a generic twin.
PRIVATE_MEMORY = [
    template.replace("SPACE", space).replace("BASE", base).replace("MASK", str(size - 1))
    for space, base, size in (
        (".local", "frame", 64),
        ("", "any_frame", 64),
        (".shared", "own", 16),
        ("", "any_own", 16),
    )
    for template in (
        "and.b64 u, {d}, MASK; add.u64 u, u, BASE; ldSPACE.<u8|s8> {=r}, [u];",
        "and.b64 u, {d}, MASK & -2; add.u64 u, u, BASE; ldSPACE.<u16|s16> {=d}, [u];",
        "and.b64 u, {d}, MASK & -8; add.u64 u, u, BASE; ldSPACE.v2.u32 { t, {=r} }, [u];",
        "ldSPACE.u32 {=r}, [BASE+<0|4|8|12>];",
        "and.b64 u, {d}, MASK; add.u64 u, u, BASE; stSPACE.u8 [u], {%r};",
        "and.b64 u, {d}, MASK & -4; add.u64 u, u, BASE; stSPACE.u32 [u], {r};",
        "stSPACE.u64 [BASE+<0|8>], {d};",
    )
]

# `{mask}` names exactly the lanes that are here.
WARP = [
    "vote.sync.<all|any|uni>.pred {=p}, <|!>{p}, {mask};",
    "vote.sync.ballot.b32 {=r}, <|!>{p}, {mask};",
    "and.b32 t, {r}, <3|15|-1>; match.any.sync.b32 {=r}, t, {mask};",
    "and.b64 u, {d}, <0|1|0x100000000>; match.all.sync.b64 {=r}, u, {mask};",
    "redux.sync.<add.u32|min.u32|max.s32|min.s32|and.b32|or.b32|xor.b32> {=r}, {r}, {mask};",
    # The nearest lane at or above a random one that takes part, else our own.
    "and.b32 t, {r}, 31; fns.b32 t, {mask}, t, 1; setp.gt.u32 q, t, 31; selp.b32 t, lane, t, q; "
    "shfl.sync.idx.b32 {=r}, {%r}, t, 31, {mask};",
    "bar.warp.sync {mask};",
]

WHOLE_WARP = [
    "shfl.sync.<down|bfly|idx>.b32 {=r}, {%r}, {#32}, <31|0x101f|0x181f|0x1e1f>, -1;",
    "shfl.sync.up.b32 {=r}, {%r}, {#32}, <0|0x1000|0x1800>, -1;",
    "and.b32 t, {r}, 31; shfl.sync.<down|bfly|idx>.b32 {=f}, {%f}, t, 31, -1;",
    "shfl.sync.<down|bfly>.b32 t|{=p}, {%r}, {#32}, <31|0x101f|15>, -1;",
]

# For places that every thread of the block reaches together. `tile` holds all threads' own 16 bytes.
WHOLE_BLOCK = [
    "bar.sync 0; and.b64 u, {d}, 1020; add.u64 u, u, tile; ld.shared.u32 {=r}, [u]; bar.sync 0;",
    "st.shared.u64 [own], {d}; barrier.sync 1; and.b64 u, {d}, 1008; add.u64 u, u, tile; ld.shared.u64 {=d}, [u]; "
    "barrier.sync 1;",
    "bar.sync 0; and.b64 u, {d}, <48|1008>; add.u64 u, u, tile; "
    "red.shared.<add.u32|min.s32|max.u32|xor.b32|or.b32> [u], {r}; bar.sync 0; ld.shared.u32 {=r}, [own];",
    "bar.sync 0; and.b64 u, {d}, 48; add.u64 u, u, tile; atom.shared.<add.u64|min.s64|xor.b64> u, [u], {d}; "
    "bar.sync 0; ld.shared.u64 {=d}, [own];",
    "bar.red.popc.u32 {=r}, 2, <|!>{p};",
    "bar.red.<and|or>.pred {=p}, 3, {p};",
]
