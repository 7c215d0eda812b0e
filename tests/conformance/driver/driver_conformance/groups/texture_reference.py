"""Texture and surface references, which are variables of a module."""

import ctypes
import struct

from .. import constants as CU
from .. import ptx, structs
from ..api import FLOAT, INT, OUT, U64, cu, export_address, see
from ..kit import array, device, fill_array, floats, launch, load, name_of, read_array, read_bytes
from ..scenario import Start, scenario

_ROW = floats(10, 20, 30, 40)


def _reader(name, instruction):
    return ptx.entry(name, f"""ld.param.b32 %r4, [x]; {instruction}
    st.global.v4.b32 [%p], {{%r0, %r1, %r2, %r3}};""", ".u64 p, .b32 x")


_RESULT = "{%r0, %r1, %r2, %r3}"
_MODULE = ptx.module(
    ".global .texref image; .global .texref unused; .global .surfref canvas;",
    _reader("fetch", f"tex.1d.v4.f32.s32 {_RESULT}, [image, {{%r4}}];"),
    _reader("sample", f"tex.2d.v4.f32.f32 {_RESULT}, [image, {{%r4, %r4}}];"),
    _reader("indirect", f"mov.u64 %d0, image; tex.2d.v4.f32.f32 {_RESULT}, [%d0, {{%r4, %r4}}];"),
    _reader("level", f"mov.f32 %f0, 0.25; tex.level.2d.v4.f32.f32 {_RESULT}, [image, {{%f0, %f0}}], %r4;"),
    ptx.entry("paint", "mov.u32 %r0, 4; mov.u32 %r1, 9; sust.b.1d.b32.trap [canvas, {%r0}], {%r1};", ""))


def _image():
    module = load(_MODULE)
    return module, cu.ModuleGetTexRef(OUT, module, "image")


def _read(module, name, x):
    result = device(4)
    launch(cu.ModuleGetFunction(OUT, module, name), result, floats(x) if isinstance(x, float) else x)
    see(f"{name} at {x}", struct.unpack("<f", read_bytes(result, 4))[0])


def _set_floats(setting, reference, *values):
    """`cu` and `see` cannot pass floats by value."""
    setter = ctypes.CFUNCTYPE(ctypes.c_int)(export_address(f"cuTexRefSet{setting}"))
    return setter(ctypes.c_uint64(reference), *map(ctypes.c_float, values))


def _describe(reference):
    for dimension in range(3):
        see.TexRefGetAddressMode(INT, reference, dimension)
    see.TexRefGetFilterMode(INT, reference)
    see.TexRefGetFormat(INT, INT, reference)
    see.TexRefGetFlags(INT, reference)
    see.TexRefGetMipmapFilterMode(INT, reference)
    see.TexRefGetMipmapLevelBias(FLOAT, reference)
    see.TexRefGetMipmapLevelClamp(FLOAT, FLOAT, reference)
    see.TexRefGetMaxAnisotropy(INT, reference)
    see.TexRefGetBorderColor(colour := (ctypes.c_float * 4)(7, 7, 7, 7), reference)
    see("border", list(colour))


def _bindings(reference, **known):
    for query in (see.TexRefGetAddress_v2, see.TexRefGetArray, see.TexRefGetMipmappedArray):
        query(got := ctypes.c_uint64(), reference)
        see("bound", name_of(got.value, **known))


@scenario
def lookup():
    module, reference = _image()
    see("stable", cu.ModuleGetTexRef(OUT, module, "image") == reference)
    see.ModuleGetTexRef(OUT, module, "unused")
    see.ModuleGetTexRef(OUT, module, "canvas")
    see.ModuleGetSurfRef(OUT, module, "image")
    see.ModuleGetGlobal(OUT, OUT, module, "image")


@scenario(each={"of_a_module": lambda: _image()[1], "created": lambda: cu.TexRefCreate(OUT)})
def defaults(make):
    _describe(reference := make())
    _bindings(reference)


@scenario
def created_and_destroyed():
    see.TexRefDestroy(see.TexRefCreate(OUT))


@scenario
def settings():
    _, reference = _image()
    see.TexRefSetFormat(reference, CU.AD_FORMAT_SIGNED_INT16, 2)
    see.TexRefSetAddressMode(reference, 1, CU.TR_ADDRESS_MODE_MIRROR)
    see.TexRefSetFilterMode(reference, CU.TR_FILTER_MODE_LINEAR)
    see.TexRefSetMipmapFilterMode(reference, CU.TR_FILTER_MODE_LINEAR)
    cu.TexRefSetFlags(reference, CU.TRSF_NORMALIZED_COORDINATES)
    see.TexRefSetMaxAnisotropy(reference, 40)
    see.TexRefSetBorderColor(reference, floats(1, 2, 3, 4))
    see("bias", _set_floats("MipmapLevelBias", reference, 0.5))
    see("clamp", _set_floats("MipmapLevelClamp", reference, 1, 2))
    _describe(reference)


@scenario
def refused_settings():
    _, reference = _image()
    see.TexRefSetFormat(reference, 0x77, 1)
    see.TexRefSetFormat(reference, CU.AD_FORMAT_FLOAT, 3)
    see.TexRefSetAddressMode(reference, 3, CU.TR_ADDRESS_MODE_CLAMP)
    see.TexRefSetAddressMode(reference, 0, 9)
    see.TexRefGetAddressMode(INT, reference, 3)
    see.TexRefSetFilterMode(reference, 2)
    see.TexRefSetMipmapFilterMode(reference, 2)
    see.TexRefSetFlags(reference, 0x1000)
    see.TexRefSetArray(reference, array(4), 0)
    see.TexRefSetArray(reference, array(4), 2)
    see.TexRefSetArray(reference, None, 1)
    see.TexRefSetFilterMode(None, CU.TR_FILTER_MODE_POINT)
    see.TexRefGetFlags(None, reference)


@scenario
def linear_memory():
    module, reference = _image()
    memory = device(_ROW)
    cu.TexRefSetFormat(reference, CU.AD_FORMAT_FLOAT, 1)
    see.TexRefSetAddress_v2(U64, reference, memory, 12)
    _bindings(reference, memory=memory)
    _read(module, "fetch", 2)
    _read(module, "fetch", 3)
    see.TexRefSetAddress_v2(U64, reference, memory + 4, 8)
    _bindings(reference, memory=memory, inside=memory + 4)
    _read(module, "fetch", 2)
    _read(module, "fetch", 3)
    see.TexRefSetAddress_v2(None, reference, memory + 4, 8)
    see.TexRefSetAddress_v2(U64, reference, 0, 0)
    _bindings(reference, memory=memory)


@scenario
def pitched_memory():
    module, reference = _image()
    memory, shape = device(floats(*range(16))), structs.ArrayDesc(2, 2, CU.AD_FORMAT_FLOAT, 1)
    see.TexRefSetAddress2D_v3(reference, shape, memory, 32)
    _bindings(reference, memory=memory)
    see.TexRefGetFormat(INT, INT, reference)
    _read(module, "sample", 1.5)
    see.TexRefSetAddress2D_v3(reference, shape, memory + 4, 32)
    see.TexRefSetAddress2D_v3(reference, shape, memory, 12)


@scenario
def changes_reach_later_launches():
    module, reference = _image()
    see.TexRefSetArray(reference, storage := array(2, 2, content=_ROW), 1)
    _bindings(reference, array=storage)
    see.TexRefGetFormat(INT, INT, reference)
    _read(module, "sample", 1.0)
    cu.TexRefSetFilterMode(reference, CU.TR_FILTER_MODE_LINEAR)
    _read(module, "sample", 1.0)
    _read(module, "indirect", 1.0)
    cu.TexRefSetFlags(reference, CU.TRSF_NORMALIZED_COORDINATES)
    _read(module, "sample", 1.25)
    see.ParamSetTexRef(cu.ModuleGetFunction(OUT, module, "sample"), -1 % (1 << 32), reference)


@scenario
def queued_launches_keep_their_binding():
    module, reference = _image()
    function, result = cu.ModuleGetFunction(OUT, module, "sample"), device(32)
    arrays = [array(1, 1, content=floats(value)) for value in range(8)]
    for index, storage in enumerate(arrays):
        cu.TexRefSetArray(reference, storage, 1)
        launch(function, result + 16 * index, 0)
    see("texels", struct.unpack("<32f", read_bytes(result, 128))[::4])


@scenario
def mipmapped():
    module, reference = _image()
    mipmap = cu.MipmappedArrayCreate(OUT, structs.Array3DDesc(2, 2, 0, CU.AD_FORMAT_FLOAT, 1), 2)
    for level, content in enumerate((_ROW, floats(9))):
        fill_array(cu.MipmappedArrayGetLevel(OUT, mipmap, level), content, 2 - level)
    see.TexRefSetMipmappedArray(reference, mipmap, 1)
    cu.TexRefSetFlags(reference, CU.TRSF_NORMALIZED_COORDINATES)
    _bindings(reference, mipmap=mipmap)
    _read(module, "level", 1.0)
    _set_floats("MipmapLevelClamp", reference, 0, 1)
    _read(module, "level", 1.0)


@scenario(start=Start.PRIVATE)
def unbound():
    _read(_image()[0], "sample", 0.5)


@scenario
def surface():
    module = load(_MODULE)
    reference = see.ModuleGetSurfRef(OUT, module, "canvas")
    storage = array(2, flags=CU.ARRAY3D_SURFACE_LDST, content=[1, 2])
    see.SurfRefGetArray(OUT, reference)
    see.SurfRefSetArray(reference, array(2), 0)
    see.SurfRefSetArray(reference, storage, 1)
    see.SurfRefSetArray(reference, storage, 0)
    see("bound", cu.SurfRefGetArray(OUT, reference) == storage)
    launch(cu.ModuleGetFunction(OUT, module, "paint"))
    see("array", read_array(storage, 8))


@scenario
def initialised_in_ptx():
    settings = "filter_mode = linear, addr_mode_0 = mirror, normalized_coords = 1"
    module = load(ptx.module(f".global .texref image = {{{settings}}};"))
    _describe(cu.ModuleGetTexRef(OUT, module, "image"))
