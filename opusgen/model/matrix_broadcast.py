"""Which lanes an MFMA reads when cbsz, abid or blgp are set (CDNA4 ISA guide, 7.1.6)."""

from opusgen.model.matrix_layout import Layout

BLGP_VALUES = 8


def a_lanes(layout: Layout, cbsz: int, abid: int) -> list[int]:
    """The lane whose A each lane reads: each run of 2^cbsz blocks shares its block number `abid`.

    That is how AMD's calculator has it. The guide's formula agrees where the run covers all blocks.
    """
    blocks = layout.shape[0]
    if not 0 <= cbsz < blocks.bit_length():
        raise ValueError(f"cbsz is {cbsz}, but {blocks} blocks allow 0 to {blocks.bit_length() - 1}")
    if not 0 <= abid < 1 << cbsz:
        raise ValueError(f"abid is {abid}, but with cbsz {cbsz} it must be below {1 << cbsz}")
    shared = [(shift, bit.index) for shift, bit in enumerate(layout.lanes) if bit.axis == "block" and bit.index < cbsz]
    mask = sum(1 << shift for shift, _ in shared)
    chosen = sum((abid >> index & 1) << shift for shift, index in shared)
    return [lane & ~mask | chosen for lane in range(layout.wave)]


def b_lanes(layout: Layout, blgp: int) -> list[int]:
    """The lane whose B each lane reads. 1 and 2 broadcast a half, 4 to 7 a quarter; 3 rotates by a quarter."""
    if not 0 <= blgp < BLGP_VALUES:
        raise ValueError(f"blgp is {blgp}, but it goes from 0 to {BLGP_VALUES - 1}")
    wave = layout.wave
    if blgp == 3:
        return [(lane + wave // 4) % wave for lane in range(wave)]
    size, part = (wave, 0) if blgp == 0 else (wave // 2, blgp - 1) if blgp < 3 else (wave // 4, blgp - 4)
    return [lane % size + part * size for lane in range(wave)]
