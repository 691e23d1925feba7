"""Archs: with inheritance resolved, and as people and build systems name them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from opusgen.errors import OpusgenError, unknown
from opusgen.model.cxx_names import FEATURE_MACROS
from opusgen.spec.records import ArchRow, FeatureRow, Simds
from opusgen.spec.tables import Tables
from opusgen.spec.types import Row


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


_OWN = ("first_class", "draft", "products", "covers")
_INHERITED = [f for f in Arch.__struct_fields__ if f not in ("name", "parent", "features", *_OWN)]


def unlike(archs: Iterable[Arch]) -> list[Arch]:
    """One arch for each set of features. Asking only these keeps the cost from growing as rows times archs."""
    return list({arch.features: arch for arch in archs}.values())


def anonymous(arch: Arch) -> Arch:
    """The arch less its names, its rank and its occupancy, so that twins are equal."""
    return msgspec.structs.replace(
        arch, name="", parent=None, family="", products=(), covers=(), first_class=False, simds=None
    )


def product_key(product: str) -> str:
    """What is left of `AMD Instinct MI300X` or `mi-300x` once spelling is set aside."""
    return re.sub(r"amd|instinct|radeon|ryzen|[^a-z0-9]", "", product.lower())


def resolve_archs(tables: Tables) -> dict[str, Arch]:
    """Each arch, with what it inherits filled in."""
    rows = tables.rows(ArchRow)
    slots = defaultdict(set)
    for feature in tables.rows(FeatureRow).values():
        if feature.name in FEATURE_MACROS.split():
            tables.problems.add(feature.at(), f"the header has its own OPUS_HAS_{feature.name.upper()}; rename the row")
        if feature.record.slot:
            slots[feature.record.slot].add(feature.name)
    resolved: dict[str, Arch | None] = {}
    for row in rows.values():
        for ancestor in reversed(_unresolved_lineage(tables, row, rows, resolved)):
            resolved[ancestor.name] = _derive(tables, ancestor, resolved, slots)
    _check_products(tables, rows)
    return {name: arch for name in rows if (arch := resolved[name])}


def _check_products(tables: Tables, rows: dict[str, Row[ArchRow]]) -> None:
    owners: dict[str, str] = {}
    for name, row in rows.items():
        for index, product in enumerate(row.record.products):
            if (first := owners.setdefault(product_key(product), name)) != name:
                tables.problems.add(row.at("products", index), f"{product} is also a {first}; keep one")


def _unresolved_lineage(
    tables: Tables, row: Row[ArchRow], rows: dict[str, Row[ArchRow]], resolved: dict[str, Arch | None]
) -> list[Row[ArchRow]]:
    """The row and its ancestors, as far as the first that is already resolved."""
    lineage: dict[str, Row[ArchRow]] = {}
    while row.name not in resolved:
        lineage[row.name] = row
        parent = row.record.extends
        if parent is None or not tables.refers("archs", parent, row.at("extends")):
            break
        if parent in lineage:
            tables.problems.add(
                row.at("extends"), f"{row.name} extends {parent}, which leads back to it; break the loop"
            )
            break
        row = rows[parent]
    return list(lineage.values())


def _derive(
    tables: Tables, row: Row[ArchRow], resolved: dict[str, Arch | None], slots: dict[str, set[str]]
) -> Arch | None:
    record = row.record
    added, removed = tables.features(row, "add"), tables.features(row, "remove")
    parent = resolved.get(record.extends) if record.extends else None
    if record.extends and parent is None:
        return None
    offered = {field: getattr(parent, field, None) for field in _INHERITED if field not in record.unknown}
    figures: dict[str, Any] = {field: getattr(record, field) or offered.get(field) for field in _INHERITED}
    missing = [field for field in offered if figures[field] is None and field != "simds"]
    if missing and parent is None:
        tables.problems.add(row.at(), f"{row.name} lacks {', '.join(missing)}; state them, or add 'extends:'")
        return None
    inherited = parent.features if parent else frozenset()
    for name in added & inherited:
        at = row.at("add", record.add.index(name))
        tables.problems.add(at, f"{record.extends} already has '{name}'; drop it from 'add'")
    for name in tables.names("features") & (removed - inherited):
        at = row.at("remove", record.remove.index(name))
        tables.problems.add(at, f"{row.name} does not inherit '{name}'; drop it from 'remove'")
    features = (inherited | added) - removed
    for slot, members in slots.items():
        if len(held := features & members) != 1 and (parent is None or (added | removed) & members):
            found = " and ".join(sorted(held)) or "nothing"
            message = f"{row.name} has {found} as its {slot}; it needs exactly one of {', '.join(sorted(members))}"
            tables.problems.add(row.at("add"), message)
    for index, name in enumerate(record.covers):
        tables.refers("archs", name, row.at("covers", index))
    figures |= {field: getattr(record, field) for field in _OWN}
    return Arch(name=row.name, parent=record.extends, features=features, **figures)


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
