"""Which arrays, copies, textures and surfaces the driver accepts."""

from .. import constants as CU
from .. import structs
from ..api import OUT, U64, cu, see, status_of
from ..kit import array, array_resource, copy_2d, copy_3d, device, fields, host, ramp, read_array, side, texture
from ..scenario import scenario

_FLOAT, _BYTE, _WORD = CU.AD_FORMAT_FLOAT, CU.AD_FORMAT_UNSIGNED_INT8, CU.AD_FORMAT_UNSIGNED_INT32
_LAYERED, _SURFACE, _CUBE, _GATHER = (CU.ARRAY3D_LAYERED, CU.ARRAY3D_SURFACE_LDST, CU.ARRAY3D_CUBEMAP,
                                      CU.ARRAY3D_TEXTURE_GATHER)
_CLASSIC = (1, 2, 3, 8, 9, 10, 16, 32)
_NORMALISED = (*range(0xC0, 0xCC), 0x50)


def _create(*descriptor):
    return status_of.Array3DCreate(OUT, structs.Array3DDesc(*descriptor))


def _mipmap(levels, width=8, height=8, depth=0, flags=0):
    return cu.MipmappedArrayCreate(OUT, structs.Array3DDesc(width, height, depth, _FLOAT, 1, flags), levels)


def _texture(resource, view=None, **settings):
    return status_of.TexObjectCreate(OUT, resource, structs.TextureDesc(**settings), view)


@scenario(each={"classic": (_CLASSIC,), "normalised": (_NORMALISED,)})
def channel_counts(formats):
    for element in formats:
        see(hex(element), [_create(8, 8, 0, element, channels) for channels in range(5)])


@scenario
def shapes_and_flags():
    for flags in (0, _LAYERED, _SURFACE, _CUBE, _CUBE | _LAYERED, _GATHER, _GATHER | _LAYERED, _GATHER | _CUBE,
                  _GATHER | _SURFACE, 0x10, 0x20, 0x1000):
        shapes = ((4, 0, 0), (4, 4, 0), (4, 0, 6), (4, 4, 6), (4, 4, 12), (4, 4, 7))
        see(hex(flags), [_create(*shape, _FLOAT, 1, flags) for shape in shapes])


@scenario
def limits():
    for shape in ((131072, 0, 0, 0), (131072, 1, 0, 0), (1, 65536, 0, 0), (16384, 1, 1, 0), (1, 16384, 1, 0),
                  (1, 1, 16384, 0), (1, 1, 32768, 0), (32768, 0, 1, _LAYERED), (1, 32768, 1, _LAYERED),
                  (1, 1, 2048, _LAYERED), (32768, 0, 0, _SURFACE), (131072, 1, 0, _SURFACE), (32768, 1, 0, _GATHER)):
        larger = [size + 1 if size > 1 else size for size in shape[:3]]
        see(str(shape), [_create(*extent, _BYTE, 1, shape[3]) for extent in (shape[:3], larger)])


@scenario
def two_dimensional_descriptor():
    for handle in (array(2, 2, 2), array(2, 0, 2, flags=_LAYERED), array(2, 2, flags=_SURFACE)):
        see.ArrayGetDescriptor(structs.ArrayDesc(), handle)
    see.ArrayGetDescriptor(None, array(2))
    see.Array3DGetDescriptor(structs.Array3DDesc(), None)


@scenario
def level_counts():
    for asked in (0, 1, 4, 5, 99):
        handle = _mipmap(asked, 8, 2)
        see(str(asked), [status_of.MipmappedArrayGetLevel(OUT, handle, level) for level in range(6)])


@scenario
def levels_belong_to_their_mipmap():
    mipmap = _mipmap(2)
    see.ArrayDestroy(cu.MipmappedArrayGetLevel(OUT, mipmap, 1))


@scenario
def queries_for_special_mipmaps():
    see.MipmappedArrayGetSparseProperties(host(16), _mipmap(2))
    see.MipmappedArrayGetMemoryRequirements(host(16), _mipmap(2), 0)


@scenario
def copies_of_partial_elements():
    source = host(ramp(64))
    for offset, size in ((2, 4), (0, 6), (4, 0), (16, 0), (20, 0)):
        see.MemcpyHtoA(array(4), offset, source, size)
        see.Memcpy2D(copy_2d(side("Host", source, 16), side("Array", array(4, 2), x=offset), size, 1))
        see.Memcpy3D(copy_3d(side("Host", source, 16, 1), side("Array", array(4, 2), x=offset), size))


@scenario
def linear_copies_of_2d_arrays():
    for offset, size in ((0, 8), (4, 8), (8, 8), (0, 16)):
        see.MemcpyHtoA(handle := array(2, 2, content=bytes(16)), offset, ramp(16), size)
        see("array", read_array(handle, 8, 2))


@scenario
def copies_between_formats():
    source, target = array(4, 2, content=ramp(32)), array(16, 2, element=_BYTE, content=bytes(32))
    see.Memcpy2D(copy_2d(side("Array", source), side("Array", target), 8, 2))
    see("target", read_array(target, 16, 2))
    see.MemcpyAtoA(array(16, element=_BYTE), 0, array(4), 0, 8)


@scenario
def linear_resources():
    memory = device(256)
    for base, size in ((memory, 0), (memory, 6), (memory, 2048), (memory + 64, 16), (memory + 512, 16), (0, 16),
                       (memory, 1 << 40), (host(256), 16)):
        see("status", _texture(structs.ResourceDesc(CU.RESOURCE_TYPE_LINEAR, base, _FLOAT, 1, size)))
    for element, channels in ((0xC2, 4), (0x50, 4), (0x77, 1)):
        see(hex(element), _texture(structs.ResourceDesc(CU.RESOURCE_TYPE_LINEAR, memory, element, channels, 64)))


@scenario
def pitched_resources():
    memory = device(256)
    for offset, *shape in ((0, 4, 2, 32), (0, 4, 2, 16), (0, 9, 2, 32), (0, 0, 2, 32), (0, 4, 0, 32), (32, 4, 2, 32),
                           (0, 4, 65001, 32), (0, 4, 2, 1 << 21), (0, 4, 64, 32)):
        resource = structs.ResourceDesc(CU.RESOURCE_TYPE_PITCH2D, memory + offset, _FLOAT, 1, *shape)
        see(str([offset, *shape]), _texture(resource))


@scenario
def samplers():
    plain = array_resource(array(2, 2))
    for settings in ({"addressMode": (4, 0, 0)}, {"addressMode": (0, 0, 4)}, {"filterMode": 2}, {"mipmapFilterMode": 2},
                     {"flags": 4}, {"flags": 0x10}, {"flags": 0x40}, {"flags": 0x1000}, {"maxAnisotropy": 99},
                     {"reserved": (1,) * 12}):
        see(str(settings), _texture(plain, **settings))
    for element, flags in ((_BYTE, 0), (_BYTE, CU.TRSF_READ_AS_INTEGER), (_WORD, 0)):
        see("filtered", _texture(array_resource(array(2, element=element)), filterMode=1, flags=flags))
    plain.flags = 1
    see("resource flags", _texture(plain))
    see("unnormalised mipmap", _texture(structs.ResourceDesc(CU.RESOURCE_TYPE_MIPMAPPED_ARRAY, _mipmap(2))))
    see("null array", _texture(array_resource(0)))
    see.TexObjectCreate(OUT, array_resource(array(2)), None, None)


@scenario(each={"array": lambda: array_resource(array(2, 2)),
                "linear": lambda: structs.ResourceDesc(CU.RESOURCE_TYPE_LINEAR, device(4), _FLOAT, 1, 16),
                "mipmap": lambda: structs.ResourceDesc(CU.RESOURCE_TYPE_MIPMAPPED_ARRAY, _mipmap(2))})
def sampler_read_back(resource):
    handle = texture(resource(), CU.TR_ADDRESS_MODE_MIRROR, filterMode=1, mipmapFilterMode=1, maxAnisotropy=99,
                     mipmapLevelBias=0.3, minMipmapLevelClamp=0.3, maxMipmapLevelClamp=30,
                     borderColor=(1, 2, 3, 4), flags=0x21)
    see.TexObjectGetTextureDesc(got := structs.TextureDesc(), handle)
    see("sampler", fields(got, "filterMode flags maxAnisotropy mipmapFilterMode mipmapLevelBias minMipmapLevelClamp "
                               "maxMipmapLevelClamp") | {"modes": got.addressMode[:], "border": got.borderColor[:]})
    see.TexObjectGetResourceViewDesc(view := structs.ResourceViewDesc(), handle)
    see("view", fields(view, "format width height"))


@scenario
def views():
    plain = array_resource(array(4, 4))
    mipmap = structs.ResourceDesc(CU.RESOURCE_TYPE_MIPMAPPED_ARRAY, _mipmap(3))
    layers = array_resource(array(4, 4, 3, flags=_LAYERED))
    linear = structs.ResourceDesc(CU.RESOURCE_TYPE_LINEAR, device(4), _FLOAT, 1, 16)
    for name, resource, view in (
            ("no format", plain, (0, 4, 4)), ("same size", plain, (3, 4, 4)), ("smaller", plain, (1, 4, 4)),
            ("larger", plain, (0x18, 4, 4)), ("unknown", plain, (0x40, 4, 4)), ("narrower", plain, (3, 2, 4)),
            ("no extent", plain, (3, 0, 0)), ("deeper", plain, (3, 4, 4, 1)),
            ("levels of a plain array", plain, (3, 4, 4, 0, 0, 1)),
            ("layers of a plain array", plain, (3, 4, 4, 0, 0, 0, 0, 1)),
            ("levels", mipmap, (3, 8, 8, 0, 1, 2)), ("too many levels", mipmap, (3, 8, 8, 0, 1, 3)),
            ("reversed levels", mipmap, (3, 8, 8, 0, 2, 1)), ("layers", layers, (3, 4, 4, 3, 0, 0, 1, 2)),
            ("too many layers", layers, (3, 4, 4, 3, 0, 0, 1, 3)),
            ("reversed layers", layers, (3, 4, 4, 3, 0, 0, 2, 1)),
            ("linear", linear, (3, 4))):
        see(name, _texture(resource, structs.ResourceViewDesc(*view), flags=CU.TRSF_NORMALIZED_COORDINATES))


@scenario
def surfaces():
    see.SurfObjectCreate(OUT, array_resource(array(2, 2)))
    mipmap = _mipmap(2, flags=_SURFACE)
    see.SurfObjectCreate(OUT, structs.ResourceDesc(CU.RESOURCE_TYPE_MIPMAPPED_ARRAY, mipmap))
    see.SurfObjectCreate(OUT, array_resource(cu.MipmappedArrayGetLevel(OUT, mipmap, 1)))
    see.SurfObjectCreate(OUT, array_resource(0))


@scenario(each={"null": 0, "made_up": 12345})
def unknown_objects(handle):
    see.TexObjectGetResourceDesc(structs.ResourceDesc(), handle)
    see.SurfObjectGetResourceDesc(structs.ResourceDesc(), handle)
    see.TexObjectDestroy(handle)
    see.SurfObjectDestroy(handle)


@scenario
def widest_linear_texture():
    for element, channels in ((_BYTE, 1), (_FLOAT, 1), (_FLOAT, 4), (_FLOAT, 3), (0x77, 1)):
        see.DeviceGetTexture1DLinearMaxWidth(U64, element, channels, 0)
