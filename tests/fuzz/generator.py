"""Makes a random PTX kernel and its input from a seed. Its output is the same on every correct implementation."""

import random
import re
import struct
from dataclasses import dataclass

from operations import (
    FLOAT,
    FLOATS,
    INTEGER,
    PRIVATE_MEMORY,
    WARP,
    WHOLE_BLOCK,
    WHOLE_WARP,
    WIDTHS,
    canonical_bits,
)

THREADS = 64
POOL_SIZES = {"p": 3, "h": 2, "r": 5, "d": 3, "e": 2, "b": 1, "f": 4, "g": 2}
INPUTS_OF_A_POOL = 4
INPUT_BYTES = 8 * INPUTS_OF_A_POOL * len(WIDTHS)  # For each thread.
LOG_ENTRIES = 1024  # For each thread; an entry is a line number and a value, 8 bytes each.
MAX_DEPTH = 3
MANTISSA_BITS = {"e": 10, "b": 7, "f": 23, "g": 52}

HEADER = f""".version 8.0
.target sm_86
.address_size 64
.visible .entry fuzz(.param .u64 input_table, .param .u64 logs)
{{
.reg .pred p<3>, q, c<1000>;
.reg .b16 h<2>, e<2>, b<1>, v, m16;
.reg .b32 r<5>, f<4>, t, m32, thread, lane, n<1000>, mask<1000>;
.reg .b64 d<3>, g<2>, u, m64, input, log, frame, any_frame, tile, own, any_own;
.local .align 16 .b8 frame_bytes[64];
.shared .align 16 .b8 tile_bytes[{16 * THREADS}];
mov.u32 thread, %tid.x; mov.u32 lane, %laneid;
ld.param.u64 input, [input_table]; cvta.to.global.u64 input, input; mad.wide.u32 input, thread, {INPUT_BYTES}, input;
ld.param.u64 log, [logs]; cvta.to.global.u64 log, log; mad.wide.u32 log, thread, {16 * LOG_ENTRIES}, log;
mov.u64 frame, frame_bytes; cvta.local.u64 any_frame, frame;
mov.u64 tile, tile_bytes; mad.wide.u32 own, thread, 16, tile; cvta.shared.u64 any_own, own;"""


@dataclass(frozen=True)
class Program:
    ptx: str
    input: bytes


@dataclass(frozen=True)
class Place:
    """What is known of the threads that reach a statement."""

    depth: int = 0
    mask: str | None = "-1"  # The lanes of the warp that are here, if known.
    whole_block: bool = True
    exits: tuple[str, ...] = ()  # Labels that a thread may leave for on its own.


def interesting_integer(chooser: random.Random, width: int) -> int:
    power = 1 << chooser.randrange(width + 1)
    choices = [chooser.getrandbits(width)] * 3 + [chooser.randrange(-4, 40), power, power - 1, -power]
    return chooser.choice([*choices, chooser.getrandbits(width) % power]) % (1 << width)


def interesting_float(chooser: random.Random, pool: str) -> int:
    bits = MANTISSA_BITS[pool]
    highest = (1 << WIDTHS[pool] - 1 - bits) - 1
    near_one = highest // 2 + chooser.randrange(-8, 9)
    exponent = chooser.choice([near_one] * 9 + [chooser.randrange(highest)] * 3 + [0, 0, 1, highest - 1, highest])
    mantissa = chooser.choice([chooser.getrandbits(bits)] * 4 + [0, 0, 1, chooser.getrandbits(3) << bits - 3])
    return chooser.getrandbits(1) << WIDTHS[pool] - 1 | exponent << bits | mantissa


def interesting(chooser: random.Random, pool: str) -> int:
    return interesting_float(chooser, pool) if pool in FLOATS else interesting_integer(chooser, WIDTHS[pool])


class Generator:
    """With `traced`, the same program logs every result, which shows where two runs first part."""

    def __init__(self, seed: int, traced: bool) -> None:
        self.random = random.Random(seed)
        self.traced = traced
        self.lines = HEADER.splitlines()
        self.names = 0
        self.budget = self.random.randrange(30, 90)
        # Programs differ in flavour, so that some have long chains of one kind.
        self.weights = [
            self.random.choice(choices) for choices in ((2, 10), (0, 4, 12), (0, 1, 3), (0, 2, 4), (0, 1, 2))
        ]
        self.branchiness = self.random.choice((0.0, 0.08, 0.15, 0.25))

    def program(self) -> Program:
        for pool in WIDTHS:
            for number in range(POOL_SIZES[pool]):
                self.load(pool, number)
        for number in range(POOL_SIZES["p"]):
            self.lines.append(f"setp.lt.s32 p{number}, r{number}, r{number + 1};")
        self.lines += [f"st.local.v2.u64 [frame+{16 * part}], {{d{part % 3}, d{(part + 1) % 3}}};" for part in range(4)]
        self.lines.append("st.shared.v2.u64 [own], {d2, d0};")
        while self.budget > 0:
            self.statement(Place())
        if self.random.random() < 0.3:
            self.lines.append(f"@{self.register('p')} exit;")
        for pool, size in POOL_SIZES.items():
            for number in range(size):
                self.log(f"{pool}{number}")
        values = [
            interesting(self.random, pool) for _ in range(THREADS) for pool in WIDTHS for _ in range(INPUTS_OF_A_POOL)
        ]
        return Program("\n".join([*self.lines, "ret;", "}", ""]), struct.pack(f"<{len(values)}Q", *values))

    def fresh(self, prefix: str) -> str:
        self.names += 1
        return f"{prefix}{self.names}"

    def register(self, pool: str) -> str:
        return f"{pool}{self.random.randrange(POOL_SIZES[pool])}"

    def source(self, pool: str) -> str:
        if pool in "peb" or self.random.random() > 0.2:
            return self.register(pool)
        value = interesting(self.random, pool)
        return {"f": f"0f{value:08X}", "g": f"0d{value:016X}"}.get(pool, hex(value))

    def load(self, pool: str, number: int) -> None:
        offset = 8 * (list(WIDTHS).index(pool) * INPUTS_OF_A_POOL + self.random.randrange(INPUTS_OF_A_POOL))
        self.lines.append(f"ld.global.b{WIDTHS[pool]} {pool}{number}, [input+{offset}];")

    def log(self, register: str) -> None:
        """Appends the value to the thread's log, with the number of the line before."""
        pool = register[0]
        if pool == "p":
            widen = f"selp.u64 u, 1, 0, {register};"
        elif pool in FLOATS:
            width = WIDTHS[pool]
            widen = f"{canonical_bits(pool, register, f'm{width}')} cvt.u64.u{width} u, m{width};"
        else:
            widen = f"cvt.u64.u{WIDTHS[pool]} u, {register};"
        self.lines.append(f"{widen} st.global.v2.u64 [log], {{{len(self.lines)}, u}}; add.u64 log, log, 16;")

    def operation(self, template: str, place: Place, may_guard: bool = False) -> None:
        written: list[str] = []

        def operand(match: re.Match[str]) -> str:
            kind, name = match[1], match[2]
            if kind == "=":
                written.append(self.register(name))
                return written[-1]
            if kind == "#":
                return str(self.random.randrange(int(name)))
            return str(place.mask) if name == "mask" else self.register(name) if kind == "%" else self.source(name)

        text = re.sub(r"<([^<>]*)>", lambda match: self.random.choice(match[1].split("|")), template)
        text = re.sub(r"\{([=#%]?)(\w+)\}", operand, text)
        if may_guard and text.count(";") == 1 and self.random.random() < 0.15:
            guard = self.condition()
            # NVIDIA's compiler spoils the destination of a `set` or `testp` whose guard is false.
            if not text.startswith(("set.", "testp")):
                text = f"@{guard} {text}"
        self.lines.append(text)
        # A value that is logged stays alive, which hides it from some optimisations; so most are not.
        if (self.random.random() < 0.3 or self.traced) and written:
            self.log(written[0])

    def condition(self) -> str:
        return self.random.choice(("", "!")) + self.register("p")

    def statement(self, place: Place) -> None:
        self.budget -= 1
        if place.depth < MAX_DEPTH and self.random.random() < self.branchiness:
            self.random.choice((self.branch, self.branch, self.loop, self.uniform_loop, self.switch))(place)
        elif place.exits and self.random.random() < 0.15:
            self.lines.append(f"@{self.condition()} bra {self.random.choice(place.exits)};")
        elif self.random.random() < 0.15:
            # Fresh values, since long chains of arithmetic end in zero or NaN.
            pool = self.random.choice("hrrdeebfffgg")
            self.load(pool, self.random.randrange(POOL_SIZES[pool]))
        else:
            warp = WARP + WHOLE_WARP * 2 if place.mask == "-1" else WARP if place.mask else []
            groups = (INTEGER, FLOAT, PRIVATE_MEMORY, warp, WHOLE_BLOCK if place.whole_block else [])
            group = self.random.choices(groups, [weight * bool(each) for weight, each in zip(self.weights, groups)])[0]
            self.operation(self.random.choice(group), place, may_guard=group is INTEGER or group is FLOAT)

    def block(self, place: Place) -> None:
        for _ in range(self.random.randrange(1, 6)):
            self.statement(place)

    def narrowed(self, place: Place, condition: str) -> Place:
        """The place of the threads for which `condition` holds. Call it before they part."""
        if place.mask is None:
            return Place(place.depth + 1, None, False, place.exits)
        mask = self.fresh("mask")
        self.lines.append(f"vote.sync.ballot.b32 {mask}, {condition}, {place.mask};")
        return Place(place.depth + 1, mask, False)

    def maybe_unstructured(self, place: Place, *exits: str) -> Place:
        """Either the lanes keep count of each other, for warp instructions, or they are free to jump."""
        if place.mask is not None and self.random.random() < 0.5:
            return place
        return Place(place.depth, None, False, place.exits + exits)

    def branch(self, place: Place) -> None:
        otherwise, end, taken = self.fresh("otherwise"), self.fresh("end"), self.fresh("c")
        self.lines.append(f"mov.pred {taken}, {self.register('p')};")
        place = self.maybe_unstructured(place, end)
        first, second = self.narrowed(place, taken), self.narrowed(place, f"!{taken}")
        self.lines.append(f"@!{taken} bra {otherwise};")
        self.block(first)
        self.lines += [f"bra {end};", f"{otherwise}:"]
        if self.random.random() < 0.6:
            self.block(second)
        self.lines.append(f"{end}:")

    def loop(self, place: Place) -> None:
        """Each thread goes round up to three times."""
        again, end, count, goes_on = self.fresh("again"), self.fresh("end"), self.fresh("n"), self.fresh("c")
        place = self.maybe_unstructured(place, end, again)
        self.lines.append(f"and.b32 {count}, {self.register('r')}, 3;")
        inside = self.narrowed(place, "1")
        self.lines += [f"{again}:", f"setp.ne.u32 {goes_on}, {count}, 0; sub.u32 {count}, {count}, 1;"]
        if inside.mask is not None:
            self.lines.append(f"vote.sync.ballot.b32 {inside.mask}, {goes_on}, {inside.mask};")
        self.lines.append(f"@!{goes_on} bra {end};")
        self.block(inside)
        self.lines += [f"bra {again};", f"{end}:"]

    def uniform_loop(self, place: Place) -> None:
        again, count = self.fresh("again"), self.fresh("n")
        self.lines += [f"mov.u32 {count}, {self.random.randrange(2, 4)};", f"{again}:"]
        self.block(Place(place.depth + 1, place.mask, place.whole_block, place.exits))
        self.lines.append(f"sub.u32 {count}, {count}, 1; setp.ne.u32 q, {count}, 0; @q bra {again};")

    def switch(self, place: Place) -> None:
        cases, table, end = [self.fresh("case") for _ in range(3)], self.fresh("table"), self.fresh("end")
        self.lines.append(f"{table}: .branchtargets {', '.join(cases)}, {end};")
        self.lines.append(f"and.b32 t, {self.register('r')}, 3; brx.idx t, {table};")
        for case in cases:
            self.lines.append(f"{case}:")
            self.block(Place(place.depth + 1, None, False, (*place.exits, end)))
            if self.random.random() < 0.7:
                self.lines.append(f"bra {end};")
        self.lines.append(f"{end}:")


def generate(seed: int, traced: bool = False) -> Program:
    return Generator(seed, traced).program()
