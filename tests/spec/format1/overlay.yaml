# Frozen: every later opusgen must open this file as it is. Add a fixture for new columns; never edit this one.
format: 1

features:
  frozen_unit:   {about: a unit that only this file has, silent: true, instructions: [v_frozen_*]}
  frozen_waits:  {about: its own wait encoding, slot: wait_encoding}
  frozen_buffer: {about: its own buffer resource, slot: buffer_format}

archs:
  gfx7f0:
    extends: gfx942
    family: FROZEN
    products: [FZ100]
    first_class: false
    generation: 9
    since_clang: 22
    wave_sizes: [64]
    lds_bytes: 0x20000
    lds_banks: 64
    vgprs: 512
    add: [frozen_unit, frozen_waits, frozen_buffer]
    remove: [wait_gfx9, buffer_gfx9]

compiler_gates:
  frozen_gate: {since: 20, before: 30, about: holds for ten versions}

dtypes:
  - kind: float
    bits: 8
    rows:
      frozen_e3m4:  {exponent: 3, specials: ieee, numpy: float8_e3m4}
      frozen_e3m4z: {exponent: 3, specials: fnuz, bias: 4, signed: true, stem: frozen_z}

flavoured_dtypes:
  frozen8: {ocp: frozen_e3m4, fnuz: frozen_e3m4z, cxx: [_BitInt(7)]}

conversions:
  cvt_pk_frozen_f32:
    {result: frozen_e3m4, source: fp32, count: 2, call: [x0, x1, old, part], needs: [frozen_unit], since: 22,
     saturates: true, mnemonic: v_frozen_cvt}

layouts:
  frozen:
    confirmed: guide
    doubt: made up
    recipes:
      ab: slot.k lane.m lane.k
      c:  slot.m:4 lane.n lane.m slot.m

matrix_types:
  frozen_half: {dtypes: [fp16], c_type: _Float16}

matrix_controls:
  frozen_hint: {c_type: int, means: nothing}

matrix_calls:
  frozen: &call
    family: mfma
    since: 22
    arguments: a b c cbsz abid blgp
    c_types: {c: float}
    c_types_before: {23: {fp16: __fp16}}
  frozen_hinted:
    <<: *call
    arguments: a b c frozen_hint

matrix:
  - needs: [frozen_unit]
    call: frozen
    layout: frozen
    wave: 64
    modifiers: [blgp]
    rows:
      mfma_f32_16x16x64_frozen:
        {shape: 16x16x64, ab: fp16, c: fp32, cycles: 16, opcode: 1, changes: {frozen_waits: {cycles: 8}}}

memory:
  frozen_load_lds_b64:
    {op: load_to_lds, bytes: 8, lane_stride: 8, offset_bits: 12, needs: [frozen_unit], mnemonics: [buffer_load_dwordx2]}

transposes:
  ds_frozen_tr: {needs: [frozen_unit], bits: 16, element: [l0, l1], lane: [l2, l3, e0, e1, l4, l5], ignores_exec: true}

dpp_controls:
  frozen_rotate: {needs: [frozen_unit], base: 0x170, amounts: [1, 3]}

lane_exchanges:
  frozen_swap: {needs: [frozen_unit], xor_masks: [48, 48]}

wait_families:
  frozen:
    needs: [frozen_waits]
    counters: {vmcnt: [load, copy], vscnt: [store], lgkmcnt: [lds, scalar]}
    instructions:
      s_waitcnt:       {vmcnt: [3..0, 15:14], lgkmcnt: [12..8]}
      s_waitcnt_vscnt: {vscnt: [5..0]}
    as_assembly: {s_waitcnt_vscnt: "null"}

descriptors:
  frozen:
    role: buffer
    needs: [frozen_buffer]
    dwords: 4
    config: 127..96
    fields:
      base:        {bits: 47..0}
      stride:      {bits: 61..48}
      num_records: {bits: 95..64}
      format:      {bits: 114..111, default: 4}
