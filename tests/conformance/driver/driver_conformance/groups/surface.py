"""The bits that suld, sust, sured and suq give."""

import itertools
import struct
from random import Random

from .. import constants as CU
from .. import ptx
from ..api import OUT, cu, see
from ..images import GEOMETRIES, RESULT, TEXELS, content, inputs, random_resource, run, see_digest
from ..kit import device, launch, load
from ..scenario import Start, scenario

_FLAT = {name: geometry for name, geometry in GEOMETRIES.items() if "cube" not in name}
_LINE, _PLANE = GEOMETRIES["1d"], GEOMETRIES["2d"]


def _surface(random, geometry, kind="u32", channels=1):
    resource = random_resource(random, geometry, kind, channels, flags=CU.ARRAY3D_SURFACE_LDST)
    return resource, cu.SurfObjectCreate(OUT, resource)


def _place(random, geometry, step, columns):
    """Mostly inside the surface. x goes in steps."""
    others = [random.randrange(-1, size + 1) for size in geometry.shape[1:geometry.coordinates]]
    return [random.randrange(-1, 4)] * geometry.layered + [random.randrange(-1, columns + 1) * step] + others


def _image(geometry):
    return f"[%image, {inputs(0, geometry.operands)}]"


def _load_and_store(geometry, outside, size, access, registers, widen=""):
    random = Random(size)
    resource, surface = _surface(random, geometry)
    places = [_place(random, geometry, size, geometry.shape[0] * 4 // size) for _ in range(64)]
    form = f"b.{geometry.name}.{access}.{outside}"
    see_digest("loaded", run(f"suld.{form} {registers}, {_image(geometry)}{widen}", surface, places))
    # All threads store the same, so their order does not matter.
    constants = "mov.b16 %h0, 0x1234; mov.b16 %h1, 0x56; mov.b32 %o0, 1; mov.b32 %o1, 2; mov.b32 %o3, 4"
    run(f"{constants}; sust.{form} {_image(geometry)}, {registers}", surface, places[:12])
    see_digest("stored", content(resource, 4))


@scenario(each={f"{name}/{outside}": (geometry, outside) for name, geometry in _FLAT.items()
                for outside in ("clamp", "zero")})
def geometries(geometry, outside):
    _load_and_store(geometry, outside, 4, "b32", "{%o0}")


@scenario(each={"b8": (1, "b8", "{%h0}", "; cvt.u32.u16 %o0, %h0"),
                "v2.b8": (2, "v2.b8", "{%h0, %h1}", "; mov.b32 %o0, {%h0, %h1}"),
                "v2.b32": (8, "v2.b32", "{%o0, %o1}"), "v4.b32": (16, "v4.b32", RESULT)})
def widths(*access):
    _load_and_store(_PLANE, "clamp", *access)


@scenario(each=[kind for kind in TEXELS if "special" not in kind and kind != "unorm10x4"])
def formatted_stores(kind):
    random = Random(20)
    numbers = (lambda: random.uniform(-1.2, 1.2), lambda: random.uniform(-1, 1) * 2.0 ** random.randrange(-28, 18),
               lambda: random.randrange(-300, 300), lambda: random.randrange(-70000, 70000))
    for channels in (4,) if "x4" in kind else (1, 4):
        resource, surface = _surface(random, _PLANE, kind, channels)
        rows = [[x, y] + [random.choice(numbers)() for _ in range(4)]
                for x, y in itertools.product(range(-1, 14), range(6))]
        run(f"sust.p.2d.v4.b32.zero {_image(_PLANE)}, {inputs(2, 4)}", surface, rows)
        see_digest(f"{channels} channels", content(resource, channels * len(TEXELS[kind][1](random))))


@scenario(each="b.add.u32 b.add.u64 b.min.s32 b.max.u64 b.and.b32 b.or.b32 p.add.b32 p.min.b32 p.max.b64".split())
def reductions(form):
    random = Random(21)
    addressing, operation, element = form.split(".")
    words = 2 if "64" in element else 1
    instruction = (f"mov.b64 %d2, {{%i2, %i3}}; sured.{addressing}.{operation}.2d.{element}.zero {_image(_PLANE)}, "
                   + ("%d2" if words == 2 else "%i2"))
    for kind in ("u32", "s32"):
        resource, surface = _surface(random, _PLANE, kind, words)
        step = 4 * words if addressing == "b" else 1
        run(instruction, surface, [_place(random, _PLANE, step, 13) + [random.getrandbits(32), random.getrandbits(32)]
                                   for _ in range(200)])
        see_digest(kind, content(resource, 4 * words))


@scenario(each=GEOMETRIES)
def sizes(geometry):
    queries = "; ".join(f"suq.{query}.b32 %o{index}, [%image]"
                        for index, query in enumerate(("width", "height", "depth")))
    see("suq", struct.unpack("<4I", run(queries, _surface(Random(22), geometry)[1], [[0]])))


@scenario(start=Start.PRIVATE, each={"outside": ("trap", 148), "inside": ("trap", 144), "misaligned": ("zero", 2)})
def faults(outside, x):
    body = f"""ld.param.u64 %d0, [image]; mov.u32 %r0, {x}; suld.b.1d.b32.{outside} {{%r1}}, [%d0, {{%r0}}];
    st.global.u32 [%p], %r1;"""
    function = cu.ModuleGetFunction(OUT, load(ptx.module(ptx.entry("read", body, ".u64 p, .u64 image"))), "read")
    launch(function, device(), _surface(Random(23), _LINE)[1])
    see.CtxSynchronize()
