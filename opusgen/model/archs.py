"""Archs: with inheritance resolved, and as people and build systems name them."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from opusgen.errors import OpusgenError, unknown
from opusgen.spec.records import Simds


class Arch(msgspec.Struct, frozen=True, kw_only=True):
    """A compile target. specs/archs.yaml explains the figures."""

    name: str
    parent: str | None
    features: frozenset[str]
    first_class: bool
    draft: bool
    products: tuple[str, ...]
    covers: tuple[str, ...]
    family: str
    generation: int
    since_clang: int
    wave_sizes: tuple[int, ...]
    lds_bytes: int
    lds_banks: int | None
    vgprs: int
    simds: Simds | None

    @property
    def wave_size(self) -> int:
        """The wave size that clang uses unless told otherwise."""
        return self.wave_sizes[0]

    @property
    def identifier(self) -> str:
        """The name as C++ spells it, as in `gfx11_generic`."""
        return self.name.replace("-", "_")

    def has(self, *features: str) -> bool:
        """Whether it has every one of these features."""
        return self.features.issuperset(features)

    def figure(self, name: str) -> Any:
        """A figure that may be unknown, for a use that cannot do without it."""
        if (value := getattr(self, name)) is None:
            raise OpusgenError(f"no source gives the '{name}' of {self.name}; state it in an overlay, for --specs")
        return value


def unlike(archs: Iterable[Arch]) -> list[Arch]:
    """One arch for each set of features. Asking only these keeps the cost from growing as rows times archs."""
    return list({arch.features: arch for arch in archs}.values())


def anonymous(arch: Arch) -> Arch:
    """The arch less its names, its rank and its occupancy, so that twins are equal."""
    return msgspec.structs.replace(
        arch, name="", parent=None, family="", products=(), covers=(), first_class=False, simds=None
    )


NOT_IN_PRODUCT_KEY = r"amd|instinct|radeon|ryzen|[^a-z0-9]"


def product_key(product: str) -> str:
    """What is left of `AMD Instinct MI300X` or `mi-300x` once spelling is set aside."""
    return re.sub(NOT_IN_PRODUCT_KEY, "", product.lower())


TARGET_NAME = re.compile(r"gfx(?P<generation>[12]?\d)(\d[0-9a-f]|(-\d+)?-generic)\b")
"""What LLVM could call a target."""

# The amdgpu driver has a folder here for each CPU and GPU.
_TOPOLOGY = Path("/sys/class/kfd/kfd/topology/nodes")


def named_archs(archs: Mapping[str, Arch], names: Iterable[str]) -> list[Arch]:
    """Once each and in table order. Each name may be a list, split at commas, semicolons or the space before gfx."""
    wanted: set[str] = set()
    for group in [names] if isinstance(names, str) else names:
        listed = re.split(r"[,;]|\s(?=gfx)", group, flags=re.IGNORECASE)
        for name in [name.strip() for name in listed if name.strip()] or [group]:
            wanted.update(_find(archs, one).name for one in (_native() if name.lower() == "native" else [name]))
    return [arch for arch in archs.values() if arch.name in wanted]


def _find(archs: Mapping[str, Arch], name: str) -> Arch:
    bare = name.lower().partition(":")[0].replace("_", "-")
    if bare in archs:
        return archs[bare]
    products = {product: arch for arch in archs.values() for product in arch.products}
    if found := next((arch for product, arch in products.items() if product_key(product) == product_key(bare)), None):
        return found
    raise OpusgenError(_unknown_arch(name, bare, archs, products))


def _unknown_arch(name: str, bare: str, archs: Mapping[str, Arch], products: Mapping[str, Arch]) -> str:
    """Names that are alike may be of unlike chips, so only a misspelling or an abbreviation earns a suggestion."""
    if TARGET_NAME.fullmatch(bare):
        return f"unknown arch '{name}'; see `opusgen archs`. A new arch needs a row, which --specs can add."
    typed, numbers = product_key(bare), re.findall(r"\d+", bare)
    longer = [one for one in products if typed in product_key(one) and numbers[:1] == re.findall(r"\d+", one)[:1]]
    if longer:
        return (
            f"unknown arch '{name}'; did you mean {' or '.join(f'{one!r} ({products[one].name})' for one in longer)}?"
        )
    same_number = [one for one in archs if numbers and re.findall(r"\d+", one) == numbers]
    if same_number or not numbers or re.fullmatch(r"gfx[\w-]*", bare):
        return unknown("arch", name, same_number or [*archs, "native"])
    return f"unknown arch or product '{name}'; name the arch, which `rocminfo` prints, as in gfx1100"


def _native() -> list[str]:
    text = "".join(path.read_text() for path in sorted(_TOPOLOGY.glob("*/properties")))
    versions = [int(digits) for digits in re.findall(r"^gfx_target_version ([1-9]\d*)", text, re.MULTILINE)]
    if not versions:
        raise OpusgenError("the arch 'native' needs an AMD GPU, and the amdgpu driver shows none; name one, as gfx950")
    return [f"gfx{version // 10000}{version // 100 % 100:x}{version % 100:x}" for version in versions]
