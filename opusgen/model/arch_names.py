"""Archs as people and build systems name them."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from opusgen.errors import OpusgenError, unknown
from opusgen.model.archs import Arch, product_key

# The amdgpu driver has a folder here for each CPU and GPU.
_TOPOLOGY = Path("/sys/class/kfd/kfd/topology/nodes")


def named_archs(archs: Mapping[str, Arch], names: Iterable[str]) -> list[Arch]:
    """Once each and in table order. Each name may be a list, split at commas, semicolons or the space before gfx."""
    wanted: set[str] = set()
    for group in names:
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
    if re.fullmatch(r"gfx\d{2,3}[0-9a-f]", bare):
        raise OpusgenError(f"{unknown('arch', name, archs)} A new arch needs a row, which --specs can add.")
    raise OpusgenError(unknown("arch", name, [*archs, *products, "native"]))


def _native() -> list[str]:
    text = "".join(path.read_text() for path in sorted(_TOPOLOGY.glob("*/properties")))
    versions = [int(digits) for digits in re.findall(r"^gfx_target_version ([1-9]\d*)", text, re.MULTILINE)]
    if not versions:
        raise OpusgenError("the arch 'native' needs an AMD GPU, and the amdgpu driver shows none; name one, as gfx950")
    return [f"gfx{version // 10000}{version // 100 % 100:x}{version % 100:x}" for version in versions]
