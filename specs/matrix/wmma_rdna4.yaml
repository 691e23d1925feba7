# WMMA and SWMMAC: section 7.12 of the RDNA4 ISA guide. Each instruction has a builtin for each wave size.
format: 1

matrix:
  - needs: [wmma_rdna4]
    call: wmma
    layout: wmma_rdna4
    suffix: "_w{wave}_gfx12"
    modifiers: [neg_ab, neg_c]
    valu_delay: 0
    group_changes: {wmma_without_guide: {borrowed: true}}
    rounding: [floor_4_dense]
    rows:
      wmma_f32_16x16x16_f16_w32_gfx12:   {shape: 16x16x16, wave: 32, ab: fp16, c: fp32, cycles: 16, opcode: 64}
      wmma_f32_16x16x16_f16_w64_gfx12:   {shape: 16x16x16, wave: 64, ab: fp16, c: fp32, cycles: 16, opcode: 64}
      wmma_f32_16x16x16_bf16_w32_gfx12:  {shape: 16x16x16, wave: 32, ab: bf16, c: fp32, cycles: 16, opcode: 65}
      wmma_f32_16x16x16_bf16_w64_gfx12:  {shape: 16x16x16, wave: 64, ab: bf16, c: fp32, cycles: 16, opcode: 65}
      wmma_f16_16x16x16_f16_w32_gfx12:   {shape: 16x16x16, wave: 32, ab: fp16, c: fp16, cycles: 16, opcode: 66}
      wmma_f16_16x16x16_f16_w64_gfx12:   {shape: 16x16x16, wave: 64, ab: fp16, c: fp16, cycles: 16, opcode: 66}
      wmma_bf16_16x16x16_bf16_w32_gfx12: {shape: 16x16x16, wave: 32, ab: bf16, c: bf16, cycles: 16, opcode: 67}
      wmma_bf16_16x16x16_bf16_w64_gfx12: {shape: 16x16x16, wave: 64, ab: bf16, c: bf16, cycles: 16, opcode: 67}

  - needs: [wmma_rdna4]
    call: wmma
    layout: wmma_rdna4
    suffix: "_w{wave}_gfx12"
    modifiers: [neg_c]
    valu_delay: 0
    group_changes: {wmma_without_guide: {borrowed: true}}
    rounding: [floor_8]
    rows:
      wmma_f32_16x16x16_fp8_fp8_w32_gfx12: {shape: 16x16x16, wave: 32, a: fp8, b: fp8, c: fp32, cycles: 8, opcode: 70}
      wmma_f32_16x16x16_fp8_fp8_w64_gfx12: {shape: 16x16x16, wave: 64, a: fp8, b: fp8, c: fp32, cycles: 8, opcode: 70}
      wmma_f32_16x16x16_fp8_bf8_w32_gfx12: {shape: 16x16x16, wave: 32, a: fp8, b: bf8, c: fp32, cycles: 8, opcode: 71}
      wmma_f32_16x16x16_fp8_bf8_w64_gfx12: {shape: 16x16x16, wave: 64, a: fp8, b: bf8, c: fp32, cycles: 8, opcode: 71}
      wmma_f32_16x16x16_bf8_fp8_w32_gfx12: {shape: 16x16x16, wave: 32, a: bf8, b: fp8, c: fp32, cycles: 8, opcode: 72}
      wmma_f32_16x16x16_bf8_fp8_w64_gfx12: {shape: 16x16x16, wave: 64, a: bf8, b: fp8, c: fp32, cycles: 8, opcode: 72}
      wmma_f32_16x16x16_bf8_bf8_w32_gfx12: {shape: 16x16x16, wave: 32, a: bf8, b: bf8, c: fp32, cycles: 8, opcode: 73}
      wmma_f32_16x16x16_bf8_bf8_w64_gfx12: {shape: 16x16x16, wave: 64, a: bf8, b: bf8, c: fp32, cycles: 8, opcode: 73}

  - needs: [wmma_rdna4]
    call: wmma_int
    layout: wmma_rdna4
    suffix: "_w{wave}_gfx12"
    modifiers: [sign, clamp]
    valu_delay: 0
    group_changes: {wmma_without_guide: {borrowed: true}}
    rounding: [clamp_8]
    rows:
      wmma_i32_16x16x16_iu8_w32_gfx12: {shape: 16x16x16, wave: 32, ab: iu8, c: i32, cycles: 8, opcode: 68}
      wmma_i32_16x16x16_iu8_w64_gfx12: {shape: 16x16x16, wave: 64, ab: iu8, c: i32, cycles: 8, opcode: 68}
      wmma_i32_16x16x16_iu4_w32_gfx12: {shape: 16x16x16, wave: 32, ab: iu4, c: i32, cycles: 8, opcode: 69}
      wmma_i32_16x16x16_iu4_w64_gfx12: {shape: 16x16x16, wave: 64, ab: iu4, c: i32, cycles: 8, opcode: 69}
      wmma_i32_16x16x32_iu4_w32_gfx12: {shape: 16x16x32, wave: 32, ab: iu4, c: i32, cycles: 8, opcode: 74, rounding: [clamp_16]}
      wmma_i32_16x16x32_iu4_w64_gfx12: {shape: 16x16x32, wave: 64, ab: iu4, c: i32, cycles: 8, opcode: 74, rounding: [clamp_16]}

  - needs: [wmma_rdna4]
    call: swmmac
    layout: swmmac_rdna4
    suffix: "_w{wave}"
    modifiers: [neg_ab, index_key]
    valu_delay: 0
    group_changes: {wmma_without_guide: {borrowed: true}}
    rounding: [floor_4]
    rows:
      swmmac_f32_16x16x32_f16_w32:   {shape: 16x16x32, wave: 32, ab: fp16, c: fp32, cycles: 16, opcode: 80}
      swmmac_f32_16x16x32_f16_w64:   {shape: 16x16x32, wave: 64, ab: fp16, c: fp32, cycles: 16, opcode: 80}
      swmmac_f32_16x16x32_bf16_w32:  {shape: 16x16x32, wave: 32, ab: bf16, c: fp32, cycles: 16, opcode: 81}
      swmmac_f32_16x16x32_bf16_w64:  {shape: 16x16x32, wave: 64, ab: bf16, c: fp32, cycles: 16, opcode: 81}
      swmmac_f16_16x16x32_f16_w32:   {shape: 16x16x32, wave: 32, ab: fp16, c: fp16, cycles: 16, opcode: 82}
      swmmac_f16_16x16x32_f16_w64:   {shape: 16x16x32, wave: 64, ab: fp16, c: fp16, cycles: 16, opcode: 82}
      swmmac_bf16_16x16x32_bf16_w32: {shape: 16x16x32, wave: 32, ab: bf16, c: bf16, cycles: 16, opcode: 83}
      swmmac_bf16_16x16x32_bf16_w64: {shape: 16x16x32, wave: 64, ab: bf16, c: bf16, cycles: 16, opcode: 83}

  - needs: [wmma_rdna4]
    call: swmmac
    layout: swmmac_rdna4
    suffix: "_w{wave}"
    modifiers: [index_key]
    valu_delay: 0
    group_changes: {wmma_without_guide: {borrowed: true}}
    rounding: [floor_8]
    rows:
      swmmac_f32_16x16x32_fp8_fp8_w32: {shape: 16x16x32, wave: 32, a: fp8, b: fp8, c: fp32, cycles: 8, opcode: 87}
      swmmac_f32_16x16x32_fp8_fp8_w64: {shape: 16x16x32, wave: 64, a: fp8, b: fp8, c: fp32, cycles: 8, opcode: 87}
      swmmac_f32_16x16x32_fp8_bf8_w32: {shape: 16x16x32, wave: 32, a: fp8, b: bf8, c: fp32, cycles: 8, opcode: 88}
      swmmac_f32_16x16x32_fp8_bf8_w64: {shape: 16x16x32, wave: 64, a: fp8, b: bf8, c: fp32, cycles: 8, opcode: 88}
      swmmac_f32_16x16x32_bf8_fp8_w32: {shape: 16x16x32, wave: 32, a: bf8, b: fp8, c: fp32, cycles: 8, opcode: 89}
      swmmac_f32_16x16x32_bf8_fp8_w64: {shape: 16x16x32, wave: 64, a: bf8, b: fp8, c: fp32, cycles: 8, opcode: 89}
      swmmac_f32_16x16x32_bf8_bf8_w32: {shape: 16x16x32, wave: 32, a: bf8, b: bf8, c: fp32, cycles: 8, opcode: 90}
      swmmac_f32_16x16x32_bf8_bf8_w64: {shape: 16x16x32, wave: 64, a: bf8, b: bf8, c: fp32, cycles: 8, opcode: 90}

  - needs: [wmma_rdna4]
    call: swmmac_int
    layout: swmmac_rdna4
    suffix: "_w{wave}"
    modifiers: [sign, clamp, index_key]
    valu_delay: 0
    group_changes: {wmma_without_guide: {borrowed: true}}
    rounding: [clamp_8]
    rows:
      swmmac_i32_16x16x32_iu8_w32: {shape: 16x16x32, wave: 32, ab: iu8, c: i32, cycles: 8, opcode: 84}
      swmmac_i32_16x16x32_iu8_w64: {shape: 16x16x32, wave: 64, ab: iu8, c: i32, cycles: 8, opcode: 84}
      swmmac_i32_16x16x32_iu4_w32: {shape: 16x16x32, wave: 32, ab: iu4, c: i32, cycles: 8, opcode: 85}
      swmmac_i32_16x16x32_iu4_w64: {shape: 16x16x32, wave: 64, ab: iu4, c: i32, cycles: 8, opcode: 85}
      swmmac_i32_16x16x64_iu4_w32: {shape: 16x16x64, wave: 32, ab: iu4, c: i32, cycles: 8, opcode: 86, rounding: [clamp_16]}
      swmmac_i32_16x16x64_iu4_w64: {shape: 16x16x64, wave: 64, ab: iu4, c: i32, cycles: 8, opcode: 86, rounding: [clamp_16]}
