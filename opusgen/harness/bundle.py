"""Takes code objects out of what holds them: offload bundles, compressed bundles, programs and libraries.

The formats are those of LLVM's "Clang Offload Bundler" page.
"""

import hashlib
import io
import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from opusgen.errors import OpusgenError

Reader = Callable[[int, int], bytes]
"""Gives the bytes at an offset, in the number asked for."""

ELF_MAGIC = b"\x7fELF"
BUNDLE_MAGIC = b"__CLANG_OFFLOAD_BUNDLE__"
COMPRESSED_MAGIC = b"CCOB"
LARGEST_IMAGE = 2 << 30

_MOST_ENTRIES = 4096
_LONGEST_ENTRY_ID = 1024
_MOST_PADDING = 1 << 16
_ZLIB, _ZSTD = 0, 1
# By version, what follows the magic, the version and the method: [total size,] unpacked size, and half an MD5.
_COMPRESSED_HEADERS = {1: struct.Struct("<I8s"), 2: struct.Struct("<II8s"), 3: struct.Struct("<QQ8s")}
BINARY_MAGICS = (ELF_MAGIC, BUNDLE_MAGIC[:8], COMPRESSED_MAGIC)
_SUFFIXES = (".co", ".hsaco", ".hipfb", ".fatbin", ".o", ".so", ".s", ".asm", ".amdgcn")


class DeviceImage(NamedTuple):
    """A code object. `target` is its bundle's name for it, such as gfx90a:xnack+, or empty if it came bare."""

    target: str
    data: bytes


def is_compiled(path: Path) -> bool:
    """Whether the file is one for `load`, and not a source for `build`."""
    with path.open("rb") as file:
        return file.read(8).startswith(BINARY_MAGICS) or path.suffix.lower() in _SUFFIXES


@contextmanager
def reading(name: object) -> Iterator[None]:
    """Turn whatever a damaged file makes a parser raise into a message that names the file."""
    try:
        yield
    except OpusgenError as error:
        raise OpusgenError(f"{name}: {error}") from None
    except Exception as error:
        raise OpusgenError(f"{name}: damaged or cut short ({str(error)[:200] or type(error).__name__})") from None


def device_images(data: bytes) -> list[DeviceImage]:
    """Every AMDGPU code object in `data`. A program or library has a bundle for each of its source files."""
    if data.startswith(ELF_MAGIC):
        from elftools.elf.elffile import ELFFile  # slow to import, and a compile need not wait for it

        elf = ELFFile(io.BytesIO(data))
        if elf["e_machine"] == "EM_AMDGPU":
            return [DeviceImage("", data)]
        section = elf.get_section_by_name(".hip_fatbin")
        if section is None:
            raise OpusgenError("neither an AMDGPU code object nor a program that holds one")
        data = _reader(data)(section["sh_offset"], section["sh_size"])
    images: list[DeviceImage] = []
    start, room = 0, LARGEST_IMAGE
    while start < len(data):
        read = _reader(data, start)
        size = image_size(read)
        bundle = _decompressed(read, size, room) if read(0, 4) == COMPRESSED_MAGIC else read(0, size)
        room -= len(bundle)
        for entry_id, offset, length in _entries(_reader(bundle)):
            if "-amdgcn-" in entry_id and length:
                room -= length  # entries may overlap, so that a small bundle would give much
                if room < 0:
                    raise OpusgenError(f"it unpacks to more than {LARGEST_IMAGE >> 30} GiB")
                # A bundler that is older than the compiler leaves out a target that it does not know.
                target = "".join(entry_id.partition("-gfx")[1:]).removeprefix("-")
                images.append(DeviceImage(target, _reader(bundle)(offset, length)))
        padding = data[start + size : start + size + _MOST_PADDING]
        start += size + len(padding) - len(padding.lstrip(b"\0\n"))
    if not images:
        raise OpusgenError("the bundle holds no AMDGPU code object")
    return images


def image_size(read: Reader) -> int:
    """The length of the bundle, compressed bundle or ELF file at offset 0. Nothing past its end is read."""
    magic = read(0, 4)
    if magic == ELF_MAGIC:
        return _elf_size(read)
    if magic != COMPRESSED_MAGIC:
        return max(offset + size for _, offset, size in _entries(read))
    method, start, fields = _compressed_header(read)
    if len(fields) == 3:
        return int(fields[0])
    stream, made = _decompressor(method), 0  # the first version leaves it to the stream to say where it ends
    while not stream.eof and made <= min(fields[0], LARGEST_IMAGE):
        made += len(stream.decompress(read(start, 1)))
        start += 1
    return start


def _reader(data: bytes, start: int = 0) -> Reader:
    def read(offset: int, size: int) -> bytes:
        if start + offset + size > len(data):
            raise OpusgenError(f"cut short: it has {len(data):,} bytes, and needs {start + offset + size:,}")
        return data[start + offset : start + offset + size]

    return read


def _entries(read: Reader) -> list[tuple[str, int, int]]:
    """Each entry's id, offset and size, and last a nameless one for the header itself."""
    if read(0, 4) != BUNDLE_MAGIC[:4] or read(0, len(BUNDLE_MAGIC)) != BUNDLE_MAGIC:
        raise OpusgenError("not a code object or an offload bundle")
    (count,) = struct.unpack("<Q", read(len(BUNDLE_MAGIC), 8))
    entries, position = [], len(BUNDLE_MAGIC) + 8
    for _ in range(count):
        offset, size, id_size = struct.unpack("<3Q", read(position, 24))
        if count > _MOST_ENTRIES or id_size > _LONGEST_ENTRY_ID:
            raise OpusgenError("the bundle's list of entries is damaged")
        entries.append((read(position + 24, id_size).decode(errors="replace"), offset if size else 0, size))
        position += 24 + id_size
    return [*entries, ("", 0, position)]


def _elf_size(read: Reader) -> int:
    segments, sections, _, header_size, segment_size, segment_count, section_size, section_count = struct.unpack(
        "<2QI5H", read(32, 30)
    )
    ends = [header_size, segments + segment_size * segment_count, sections + section_size * section_count]
    for index in range(segment_count):
        ends.append(sum(struct.unpack("<8xQ16xQ", read(segments + index * segment_size, 40))))
    no_bits = 8
    for index in range(section_count):
        kind, offset, size = struct.unpack("<4xI16x2Q", read(sections + index * section_size, 40))
        ends.append(0 if kind == no_bits else offset + size)
    return int(max(ends))


def _compressed_header(read: Reader) -> tuple[int, int, tuple[Any, ...]]:
    """The method, the offset of the stream, and the fields between them."""
    version, method = struct.unpack("<2H", read(4, 4))
    if version not in _COMPRESSED_HEADERS or method not in (_ZLIB, _ZSTD):
        raise OpusgenError(f"a compressed bundle of version {version} and method {method} is not known")
    header = _COMPRESSED_HEADERS[version]
    return method, 8 + header.size, header.unpack(read(8, header.size))


def _decompressor(method: int) -> Any:
    if method == _ZLIB:
        return zlib.decompressobj()
    import zstandard  # few files need it

    return zstandard.ZstdDecompressor().decompressobj()


def _decompressed(read: Reader, size: int, room: int) -> bytes:
    method, start, (*_, stated_size, checksum) = _compressed_header(read)
    if stated_size > room:
        raise OpusgenError(f"it unpacks to more than {LARGEST_IMAGE >> 30} GiB")
    stream, packed, bundle = _decompressor(method), read(start, max(size - start, 0)), bytearray()
    step = 1024  # a little at a time, since a stream may hold far more than its header says
    for offset in range(0, len(packed), step):
        if not stream.eof and len(bundle) <= stated_size:
            bundle += stream.decompress(packed[offset : offset + step])
    if len(bundle) != stated_size or not hashlib.md5(bundle, usedforsecurity=False).digest().startswith(checksum):
        raise OpusgenError("the compressed bundle is damaged: its contents do not match its header")
    return bytes(bundle)
