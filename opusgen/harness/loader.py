"""`load`: from code that was compiled elsewhere, or from assembly, to a module whose kernels can be launched."""

import codecs
import re
from pathlib import Path

from opusgen.cache import scratch_folder, store
from opusgen.errors import OpusgenError
from opusgen.harness.bundle import (
    BINARY_MAGICS,
    ELF_MAGIC,
    LARGEST_IMAGE,
    DeviceImage,
    device_images,
    reading,
)
from opusgen.harness.code_object import CodeObject
from opusgen.harness.compiler import CompileError
from opusgen.harness.module import Module
from opusgen.harness.toolchain import find_toolchain
from opusgen.harness.tools import llvm_tool, run_tool, tool_output
from opusgen.model import Arch, Model, load_model
from opusgen.spec.tables import Specs

_RELOCATABLE = b"\x01\x00"
_USUAL_MODES = {"xnack-", "sramecc+"}
_TARGET_DIRECTIVE = re.compile(rb'^[ \t]*\.amdgcn_target[ \t]+"[^"\n]*?-(gfx[^"\n]*)"', re.MULTILINE)
_TEXT_BUNDLE_COMMENT = re.compile(rb"^(?:#|;|//) __CLANG_OFFLOAD_BUNDLE____.*", re.MULTILINE)
_MOST_TEXT_PARTS = 256


def load(
    path: str | Path | bytes,
    arch: str | None = None,
    *,
    kernel: str | None = None,
    specs: Specs = (),
    cxx: str | Path | None = None,
) -> Module:
    """Load a code object, an offload bundle, a program or library that holds one, or assembly: a file or its bytes.

    `arch` chooses among a bundle's entries, and may be left out if they are all for one arch. `kernel` chooses among
    the source files of a program or library. `cxx` assembles, and lists what llvm-objdump cannot. `specs` names
    tables to lay over the built-in ones.
    """
    name, data = ("the code", path) if isinstance(path, bytes) else (str(path), _read(path))
    model = load_model(specs)
    wanted = None if arch is None else model.arch(arch)
    is_assembly = not data.startswith(BINARY_MAGICS)
    with reading(name):
        images = _assemblies(data, wanted) if is_assembly else device_images(data)
        images = [image if image.target else _with_target(image) for image in images]
        wanted = wanted or _only_arch(images, model)
        chosen = _choose(images, wanted, set((arch or "").strip().lower().split(":")[1:]), model)
    if is_assembly:
        source = store("sources", data, ".s") if isinstance(path, bytes) else Path(path)
        chosen = [_assemble(source, chosen[0], cxx)]
    with reading(name):
        modules = [Module(_code_object(image, cxx), model, wanted.name) for image in chosen]
        return _only_module(modules, kernel)


def _read(path: str | Path) -> bytes:
    try:
        if Path(path).exists() and (not Path(path).is_file() or Path(path).stat().st_size > LARGEST_IMAGE):
            raise OpusgenError(f"cannot read {path}: it is not a plain file of at most {LARGEST_IMAGE >> 30} GiB")
        return Path(path).read_bytes()
    except (OSError, ValueError) as error:
        raise OpusgenError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None


def _assemblies(data: bytes, arch: Arch | None) -> list[DeviceImage]:
    """`hipcc -S` writes the assembly of each pass into one file, between comments. Each keeps its line numbers."""
    text = data.removeprefix(codecs.BOM_UTF8)
    if b"\0" in text or b".amdhsa_kernel" not in text:
        raise OpusgenError("not a code object, an offload bundle, or assembly with an .amdhsa_kernel; build takes HIP")
    images, lines_before = [], 0
    for part in _TEXT_BUNDLE_COMMENT.split(text, maxsplit=_MOST_TEXT_PARTS):
        if b".amdhsa_kernel" in part:
            stated = _TARGET_DIRECTIVE.search(part)
            target = stated[1].decode() if stated else arch and arch.name
            if not target:
                raise OpusgenError("the assembly has no .amdgcn_target, so name its arch")
            # LLVM's versions spell the triple differently, and each refuses the others'.
            images.append(DeviceImage(target, b"\n" * lines_before + _TARGET_DIRECTIVE.sub(b"", part)))
        lines_before += part.count(b"\n")
    return images


def _assemble(source: Path, image: DeviceImage, cxx: str | Path | None) -> DeviceImage:
    toolchain = find_toolchain(image.target.partition(":")[0], cxx)
    language = "assembler-with-cpp" if source.suffix == ".S" else "assembler"
    flags = ["--target=amdgcn-amd-amdhsa", f"-mcpu={image.target}", f"-I{source.absolute().parent}", "-x", language]
    flags += ["-mwavefrontsize64"] * bool(re.search(rb"\.amdhsa_wavefront_size32[ \t]+0\b", image.data))
    if re.search(rb"\bv\d+\.[lh]\b", image.data):  # the halves of a register
        flags += ["-Xclang", "-target-feature", "-Xclang", "+real-true16"]
    flags += ["-g"] * (not re.search(rb"^[ \t]*\.(file[ \t]+\d|section[ \t]+\.debug)", image.data, re.MULTILINE))
    line_marker = b'# 1 "%s"\n' % re.sub(rb'["\\\n]', b"_", bytes(source.absolute()))
    with scratch_folder() as scratch:
        (scratch / "k.s").write_bytes(line_marker + image.data)
        result = run_tool([toolchain.clang, *flags, "-c", scratch / "k.s", "-o", scratch / "k.o"])
        if result.returncode:
            raise CompileError(f"{toolchain.name} could not assemble {source}", result.stderr)
        return image._replace(data=(scratch / "k.o").read_bytes())


def _with_target(image: DeviceImage) -> DeviceImage:
    return image._replace(target=_code_object(image).target)


def _code_object(image: DeviceImage, cxx: str | Path | None = None) -> CodeObject:
    data = image.data
    if data.startswith(ELF_MAGIC) and data[16:18] == _RELOCATABLE:
        with scratch_folder() as scratch:
            (scratch / "k.o").write_bytes(data)
            tool_output([llvm_tool("ld.lld"), "-shared", "--no-undefined", scratch / "k.o", "-o", scratch / "k.co"])
            data = (scratch / "k.co").read_bytes()
    code = CodeObject(data, cxx)
    if image.target and code.arch != image.target.partition(":")[0]:
        raise OpusgenError(f"the entry for {image.target} holds code for {code.arch}")
    return code


def _only_arch(images: list[DeviceImage], model: Model) -> Arch:
    first, *others = dict.fromkeys(image.target.partition(":")[0] for image in images)
    if others:
        raise OpusgenError(f"it holds code for {', '.join([first, *others])}; name the arch")
    return model.arch(first)


def _choose(images: list[DeviceImage], arch: Arch, modes: set[str], model: Model) -> list[DeviceImage]:
    """The images that suit best: the arch's own before a generic target's, and then those for its modes."""
    if unknown := [mode for mode in modes if not re.fullmatch("(xnack|sramecc)[+-]", mode)]:
        raise OpusgenError(f"'{unknown[0]}' is no mode; write xnack or sramecc, and then + or -")
    processors = [arch.name, *(generic.name for generic in model.archs.values() if arch.name in generic.covers)]
    opposites = {mode.translate(str.maketrans("+-", "-+")) for mode in modes}
    ranks = {}
    for target in {image.target for image in images}:
        processor, *settings = target.split(":")
        if processor in processors and opposites.isdisjoint(settings):
            unusual = set(settings) - modes - _USUAL_MODES
            ranks[target] = (processors.index(processor), len(unusual), -len(settings), target)
    if not ranks:
        held = ", ".join(dict.fromkeys(image.target for image in images))
        raise OpusgenError(f"it holds no code for {':'.join([arch.name, *sorted(modes)])}, only for {held}")
    best = min(ranks, key=ranks.__getitem__)
    return [image for image in images if image.target == best]


def _only_module(modules: list[Module], kernel: str | None) -> Module:
    candidates = [module for module in modules if module.kernels] or modules[:1]
    if len(candidates) == 1:
        return candidates[0]
    if holders := [module for module in candidates if kernel and module.kernels_called(kernel)]:
        return holders[0]
    names = ", ".join(each.cxx_name for module in candidates for each in module.kernels)
    raise OpusgenError(f"it holds the code of {len(candidates)} source files; name one of their kernels: {names:.2000}")
