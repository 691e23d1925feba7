# Dense MFMA: chapter 7 of the CDNA ISA guides. docs/tables-matrix.md explains the columns.
format: 1

matrix:
  - needs: [mfma]
    call: mfma
    layout: mfma
    wave: 64
    modifiers: [cbsz, blgp]
    valu_delay: 8
    group_changes:
      unified_agprs: {valu_delay: 4}
      mfma_cdna3_names: {valu_delay: 0}
    rounding: [fma_chain]
    rows:
      mfma_f32_32x32x1f32: {shape: 32x32x1, blocks: 2,  ab: fp32, c: fp32, cycles: 64, opcode: 64, changes: {mfma_cdna3_names: {mnemonic: v_mfma_f32_32x32x1_2b_f32}}}
      mfma_f32_16x16x1f32: {shape: 16x16x1, blocks: 4,  ab: fp32, c: fp32, cycles: 32, opcode: 65, changes: {mfma_cdna3_names: {mnemonic: v_mfma_f32_16x16x1_4b_f32}}}
      mfma_f32_4x4x1f32:   {shape: 4x4x1,   blocks: 16, ab: fp32, c: fp32, cycles: 8,  opcode: 66, changes: {mfma_cdna3_names: {mnemonic: v_mfma_f32_4x4x1_16b_f32}}}
      mfma_f32_32x32x2f32: {shape: 32x32x2,             ab: fp32, c: fp32, cycles: 64, opcode: 68, changes: {mfma_cdna3_names: {mnemonic: v_mfma_f32_32x32x2_f32}}}
      mfma_f32_16x16x4f32: {shape: 16x16x4,             ab: fp32, c: fp32, cycles: 32, opcode: 69, changes: {mfma_cdna3_names: {mnemonic: v_mfma_f32_16x16x4_f32}}}

  - needs: [mfma]
    call: mfma
    layout: mfma
    wave: 64
    modifiers: [cbsz, blgp]
    valu_delay: 8
    group_changes:
      unified_agprs: {valu_delay: 4}
    rows:
      mfma_i32_32x32x4i8: {shape: 32x32x4, blocks: 2,  ab: i8, c: i32, cycles: 64, opcode: 80, changes: {mfma_cdna3_names: {mnemonic: v_mfma_i32_32x32x4_2b_i8}}}
      mfma_i32_16x16x4i8: {shape: 16x16x4, blocks: 4,  ab: i8, c: i32, cycles: 32, opcode: 81, changes: {mfma_cdna3_names: {mnemonic: v_mfma_i32_16x16x4_4b_i8}}}
      mfma_i32_4x4x4i8:   {shape: 4x4x4,   blocks: 16, ab: i8, c: i32, cycles: 8,  opcode: 82, changes: {mfma_cdna3_names: {mnemonic: v_mfma_i32_4x4x4_16b_i8}}}

  # CDNA2 alone flushes denormals in its fp16 and bf16 forms.
  - needs: [mfma]
    call: mfma
    layout: mfma
    wave: 64
    modifiers: [cbsz, blgp]
    valu_delay: 8
    group_changes:
      unified_agprs: {valu_delay: 4, flushes_denormals: true}
      mfma_cdna3_names: {flushes_denormals: false}
    rounding: [exact_4, pairwise_4, cut_8]
    rows:
      mfma_f32_32x32x4f16: {shape: 32x32x4, blocks: 2,  ab: fp16, c: fp32, cycles: 64, opcode: 72, changes: {mfma_cdna3_names: {mnemonic: v_mfma_f32_32x32x4_2b_f16}}}
      mfma_f32_16x16x4f16: {shape: 16x16x4, blocks: 4,  ab: fp16, c: fp32, cycles: 32, opcode: 73, changes: {mfma_cdna3_names: {mnemonic: v_mfma_f32_16x16x4_4b_f16}}}
      mfma_f32_4x4x4f16:   {shape: 4x4x4,   blocks: 16, ab: fp16, c: fp32, cycles: 8,  opcode: 74, changes: {mfma_cdna3_names: {mnemonic: v_mfma_f32_4x4x4_16b_f16}}}

  - needs: [mfma]
    call: mfma
    layout: mfma
    wave: 64
    modifiers: [blgp]
    valu_delay: 8
    group_changes:
      unified_agprs: {valu_delay: 4, flushes_denormals: true}
      mfma_cdna3_names: {modifiers: [], flushes_denormals: false}
    rounding: [exact_4, pairwise_4, cut_8]
    rows:
      mfma_f32_32x32x8f16:  {shape: 32x32x8,  ab: fp16, c: fp32, cycles: 64, opcode: 76, changes: {mfma_cdna3_names: {mnemonic: v_mfma_f32_32x32x8_f16, cycles: 32}}}
      mfma_f32_16x16x16f16: {shape: 16x16x16, ab: fp16, c: fp32, cycles: 32, opcode: 77, changes: {mfma_cdna3_names: {mnemonic: v_mfma_f32_16x16x16_f16, cycles: 16}}}

  - needs: [mfma_bf16_short]
    call: mfma
    layout: mfma
    wave: 64
    modifiers: [cbsz, blgp]
    valu_delay: 8
    group_changes:
      unified_agprs: {valu_delay: 4, flushes_denormals: true}
    rounding: [exact_2, pairwise_2]
    rows:
      mfma_f32_32x32x2bf16: {shape: 32x32x2, blocks: 2,  ab: bf16, c: fp32, cycles: 64, opcode: 104}
      mfma_f32_16x16x2bf16: {shape: 16x16x2, blocks: 4,  ab: bf16, c: fp32, cycles: 32, opcode: 105}
      mfma_f32_4x4x2bf16:   {shape: 4x4x2,   blocks: 16, ab: bf16, c: fp32, cycles: 8,  opcode: 107}
      mfma_f32_32x32x4bf16: {shape: 32x32x4,             ab: bf16, c: fp32, cycles: 64, opcode: 108}
      mfma_f32_16x16x8bf16: {shape: 16x16x8,             ab: bf16, c: fp32, cycles: 32, opcode: 109}

  - needs: [mfma_i8_short]
    call: mfma
    layout: mfma
    wave: 64
    modifiers: [blgp]
    valu_delay: 8
    group_changes:
      unified_agprs: {valu_delay: 4}
    rows:
      mfma_i32_32x32x8i8:  {shape: 32x32x8,  ab: i8, c: i32, cycles: 64, opcode: 84}
      mfma_i32_16x16x16i8: {shape: 16x16x16, ab: i8, c: i32, cycles: 32, opcode: 85}

  - needs: [mfma_bf16]
    call: mfma
    layout: mfma
    wave: 64
    flushes_denormals: true
    modifiers: [cbsz, blgp]
    valu_delay: 4
    group_changes:
      mfma_cdna3_names: {flushes_denormals: false}
    rounding: [pairwise_4, cut_8]
    rows:
      mfma_f32_32x32x4bf16_1k: {shape: 32x32x4, blocks: 2,  ab: bf16, c: fp32, cycles: 64, opcode: 99,  changes: {mfma_cdna3_names: {mnemonic: v_mfma_f32_32x32x4_2b_bf16, opcode: 93}}}
      mfma_f32_16x16x4bf16_1k: {shape: 16x16x4, blocks: 4,  ab: bf16, c: fp32, cycles: 32, opcode: 100, changes: {mfma_cdna3_names: {mnemonic: v_mfma_f32_16x16x4_4b_bf16, opcode: 94}}}
      mfma_f32_4x4x4bf16_1k:   {shape: 4x4x4,   blocks: 16, ab: bf16, c: fp32, cycles: 8,  opcode: 101, changes: {mfma_cdna3_names: {mnemonic: v_mfma_f32_4x4x4_16b_bf16, opcode: 95}}}

  - needs: [mfma_bf16]
    call: mfma
    layout: mfma
    wave: 64
    flushes_denormals: true
    modifiers: [blgp]
    valu_delay: 4
    group_changes:
      mfma_cdna3_names: {modifiers: [], flushes_denormals: false}
    rounding: [pairwise_4, cut_8]
    rows:
      mfma_f32_32x32x8bf16_1k:  {shape: 32x32x8,  ab: bf16, c: fp32, cycles: 64, opcode: 102, changes: {mfma_cdna3_names: {mnemonic: v_mfma_f32_32x32x8_bf16, cycles: 32, opcode: 96}}}
      mfma_f32_16x16x16bf16_1k: {shape: 16x16x16, ab: bf16, c: fp32, cycles: 32, opcode: 103, changes: {mfma_cdna3_names: {mnemonic: v_mfma_f32_16x16x16_bf16, cycles: 16, opcode: 97}}}

  # The guides' general formula would swap block and m in the D of the 4x4x4 form. AMD's calculator and emulator do not.
  - needs: [mfma_f64]
    call: mfma
    layout: mfma_f64
    wave: 64
    valu_delay: 0
    group_changes:
      mfma_cdna3_names: {modifiers: [blgp_neg]}
    rounding: [fma_chain]
    rows:
      mfma_f64_16x16x4f64: {shape: 16x16x4,            ab: fp64, c: fp64, cycles: 32, opcode: 110, changes: {mfma_cdna3_names: {mnemonic: v_mfma_f64_16x16x4_f64}, mfma_f64_half_rate: {cycles: 64}}}
      mfma_f64_4x4x4f64:   {shape: 4x4x4,   blocks: 4, ab: fp64, c: fp64, cycles: 16, opcode: 111, changes: {mfma_cdna3_names: {mnemonic: v_mfma_f64_4x4x4_4b_f64}, mfma_f64_half_rate: {cycles: 32}}}

  - needs: [mfma_xf32]
    call: mfma
    layout: mfma
    wave: 64
    valu_delay: 4
    rounding: [cut_4]
    rows:
      mfma_f32_32x32x4_xf32: {shape: 32x32x4, ab: xf32, c: fp32, cycles: 32, opcode: 63}
      mfma_f32_16x16x8_xf32: {shape: 16x16x8, ab: xf32, c: fp32, cycles: 16, opcode: 62}

  - needs: [mfma_i8]
    call: mfma_long
    layout: mfma
    wave: 64
    valu_delay: 4
    rows:
      mfma_i32_32x32x16_i8: {shape: 32x32x16, ab: i8, c: i32, cycles: 32, opcode: 86}
      mfma_i32_16x16x32_i8: {shape: 16x16x32, ab: i8, c: i32, cycles: 16, opcode: 87}

  - needs: [mfma_fp8]
    call: mfma_long
    layout: mfma
    wave: 64
    valu_delay: 4
    rounding: [cut_16]
    rows:
      mfma_f32_32x32x16_bf8_bf8: {shape: 32x32x16, a: bf8, b: bf8, c: fp32, cycles: 32, opcode: 116}
      mfma_f32_32x32x16_bf8_fp8: {shape: 32x32x16, a: bf8, b: fp8, c: fp32, cycles: 32, opcode: 117}
      mfma_f32_32x32x16_fp8_bf8: {shape: 32x32x16, a: fp8, b: bf8, c: fp32, cycles: 32, opcode: 118}
      mfma_f32_32x32x16_fp8_fp8: {shape: 32x32x16, a: fp8, b: fp8, c: fp32, cycles: 32, opcode: 119}
      mfma_f32_16x16x32_bf8_bf8: {shape: 16x16x32, a: bf8, b: bf8, c: fp32, cycles: 16, opcode: 112}
      mfma_f32_16x16x32_bf8_fp8: {shape: 16x16x32, a: bf8, b: fp8, c: fp32, cycles: 16, opcode: 113}
      mfma_f32_16x16x32_fp8_bf8: {shape: 16x16x32, a: fp8, b: bf8, c: fp32, cycles: 16, opcode: 114}
      mfma_f32_16x16x32_fp8_fp8: {shape: 16x16x32, a: fp8, b: fp8, c: fp32, cycles: 16, opcode: 115}

  - needs: [mfma_wide_k]
    call: mfma_wide
    layout: mfma
    wave: 64
    confirmed: sources
    double_rate: true
    rows:
      mfma_f32_32x32x16_f16:  {shape: 32x32x16, ab: fp16, c: fp32, cycles: 32, opcode: 85}
      mfma_f32_16x16x32_f16:  {shape: 16x16x32, ab: fp16, c: fp32, cycles: 16, opcode: 84}
      mfma_f32_32x32x16_bf16: {shape: 32x32x16, ab: bf16, c: fp32, cycles: 32, opcode: 55}
      mfma_f32_16x16x32_bf16: {shape: 16x16x32, ab: bf16, c: fp32, cycles: 16, opcode: 53}
      mfma_i32_32x32x32_i8:   {shape: 32x32x32, ab: i8,   c: i32,  cycles: 32, opcode: 56}
      mfma_i32_16x16x64_i8:   {shape: 16x16x64, ab: i8,   c: i32,  cycles: 16, opcode: 54}

  # With both scales a constant zero, the compiler emits the unscaled instruction.
  - needs: [mfma_scale]
    call: mfma_scale
    layout: mfma_f8f6f4
    wave: 64
    scale: e8m0
    scale_block: 32
    double_rate: true
    rows:
      mfma_scale_f32_32x32x64_f8f6f4:  {shape: 32x32x64,  ab: f8f6f4, c: fp32, cycles: 64, opcode: 46, narrow_cycles: 32, unscaled: v_mfma_f32_32x32x64_f8f6f4}
      mfma_scale_f32_16x16x128_f8f6f4: {shape: 16x16x128, ab: f8f6f4, c: fp32, cycles: 32, opcode: 45, narrow_cycles: 16, unscaled: v_mfma_f32_16x16x128_f8f6f4}
