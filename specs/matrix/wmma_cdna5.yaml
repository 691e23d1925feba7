# WMMA and SWMMAC: section 7.12 of the CDNA5 ISA guide, which gives no cycle counts.
format: 1

matrix:
  - needs: [wmma_wide_k]
    call: wmma_wide
    layout: wmma_wide
    wave: 32
    modifiers: [neg_c, reuse]
    rows:
      wmma_f32_16x16x4_f32:       {shape: 16x16x4,  ab: fp32, c: fp32,          opcode: 93}
      wmma_f32_16x16x32_f16:      {shape: 16x16x32, ab: fp16, c: fp32,          opcode: 96}
      wmma_f32_16x16x32_bf16:     {shape: 16x16x32, ab: bf16, c: fp32,          opcode: 98}
      wmma_f16_16x16x32_f16:      {shape: 16x16x32, ab: fp16, c: fp16,          opcode: 97}
      wmma_bf16_16x16x32_bf16:    {shape: 16x16x32, ab: bf16, c: bf16,          opcode: 99}
      wmma_bf16f32_16x16x32_bf16: {shape: 16x16x32, ab: bf16, c: fp32, d: bf16, opcode: 100}

  - needs: [wmma_wide_k]
    call: wmma_wide_fp8
    layout: wmma_wide
    wave: 32
    modifiers: [neg_c, reuse]
    rows:
      wmma_f32_16x16x64_fp8_fp8: {shape: 16x16x64, a: fp8, b: fp8, c: fp32, opcode: 106}
      wmma_f32_16x16x64_fp8_bf8: {shape: 16x16x64, a: fp8, b: bf8, c: fp32, opcode: 107}
      wmma_f32_16x16x64_bf8_fp8: {shape: 16x16x64, a: bf8, b: fp8, c: fp32, opcode: 108}
      wmma_f32_16x16x64_bf8_bf8: {shape: 16x16x64, a: bf8, b: bf8, c: fp32, opcode: 109}
      wmma_f16_16x16x64_fp8_fp8: {shape: 16x16x64, a: fp8, b: fp8, c: fp16, opcode: 110}
      wmma_f16_16x16x64_fp8_bf8: {shape: 16x16x64, a: fp8, b: bf8, c: fp16, opcode: 111}
      wmma_f16_16x16x64_bf8_fp8: {shape: 16x16x64, a: bf8, b: fp8, c: fp16, opcode: 112}
      wmma_f16_16x16x64_bf8_bf8: {shape: 16x16x64, a: bf8, b: bf8, c: fp16, opcode: 113}

  - needs: [wmma_wide_k]
    call: wmma_wide_fp8
    layout: wmma_wide
    wave: 32
    modifiers: [neg_c, reuse]
    double_rate: true
    rows:
      wmma_f32_16x16x128_fp8_fp8: {shape: 16x16x128, a: fp8, b: fp8, c: fp32, opcode: 128}
      wmma_f32_16x16x128_fp8_bf8: {shape: 16x16x128, a: fp8, b: bf8, c: fp32, opcode: 129}
      wmma_f32_16x16x128_bf8_fp8: {shape: 16x16x128, a: bf8, b: fp8, c: fp32, opcode: 130}
      wmma_f32_16x16x128_bf8_bf8: {shape: 16x16x128, a: bf8, b: bf8, c: fp32, opcode: 131}
      wmma_f16_16x16x128_fp8_fp8: {shape: 16x16x128, a: fp8, b: fp8, c: fp16, opcode: 132}
      wmma_f16_16x16x128_fp8_bf8: {shape: 16x16x128, a: fp8, b: bf8, c: fp16, opcode: 133}
      wmma_f16_16x16x128_bf8_fp8: {shape: 16x16x128, a: bf8, b: fp8, c: fp16, opcode: 134}
      wmma_f16_16x16x128_bf8_bf8: {shape: 16x16x128, a: bf8, b: bf8, c: fp16, opcode: 135}

  - needs: [wmma_wide_k]
    call: wmma_wide_int
    layout: wmma_wide
    wave: 32
    modifiers: [sign, clamp, reuse]
    rows:
      wmma_i32_16x16x64_iu8: {shape: 16x16x64, ab: iu8, c: i32, opcode: 114}

  - needs: [wmma_scale]
    call: wmma_wide_f8f6f4
    layout: wmma_f8f6f4
    wave: 32
    modifiers: [neg_c]
    double_rate: true
    rows:
      wmma_f32_16x16x128_f8f6f4: {shape: 16x16x128, ab: f8f6f4, c: fp32, opcode: 51}

  - needs: [wmma_scale]
    call: wmma_wide_f4
    layout: wmma_f8f6f4
    wave: 32
    modifiers: [neg_c]
    double_rate: true
    rows:
      wmma_f32_32x16x128_f4: {shape: 32x16x128, ab: fp4, c: fp32, opcode: 136}

  - needs: [wmma_scale]
    call: wmma_wide_scale_f8f6f4
    layout: wmma_f8f6f4
    wave: 32
    modifiers: [neg_c, reuse]
    double_rate: true
    rows:
      wmma_scale_f32_16x16x128_f8f6f4: {shape: 16x16x128, ab: f8f6f4, c: fp32, opcode: 51, scale: scale8, scale_block: 32}

  - needs: [wmma_scale]
    call: wmma_wide_scale16_f8f6f4
    layout: wmma_f8f6f4
    wave: 32
    modifiers: [neg_c, reuse]
    double_rate: true
    rows:
      wmma_scale16_f32_16x16x128_f8f6f4: {shape: 16x16x128, ab: f8f6f4, c: fp32, opcode: 51, scale: scale8, scale_block: 16}

  - needs: [wmma_scale]
    call: wmma_wide_scale_f4
    layout: wmma_f8f6f4
    wave: 32
    modifiers: [neg_c, reuse]
    double_rate: true
    rows:
      wmma_scale_f32_32x16x128_f4: {shape: 32x16x128, ab: fp4, c: fp32, opcode: 136, scale: scale8, scale_block: 32}

  - needs: [wmma_scale]
    call: wmma_wide_scale16_f4
    layout: wmma_f8f6f4
    wave: 32
    modifiers: [neg_c, reuse]
    double_rate: true
    rows:
      wmma_scale16_f32_32x16x128_f4: {shape: 32x16x128, ab: fp4, c: fp32, opcode: 136, scale: scale8, scale_block: 16}

  - needs: [wmma_wide_k, swmmac_wide_k]
    call: swmmac_wide
    layout: swmmac_wide
    wave: 32
    modifiers: [index_key, reuse]
    rows:
      swmmac_f32_16x16x64_f16:   {shape: 16x16x64, ab: fp16, c: fp32, opcode: 101}
      swmmac_f32_16x16x64_bf16:  {shape: 16x16x64, ab: bf16, c: fp32, opcode: 102}
      swmmac_f16_16x16x64_f16:   {shape: 16x16x64, ab: fp16, c: fp16, opcode: 103}
      swmmac_bf16_16x16x64_bf16: {shape: 16x16x64, ab: bf16, c: bf16, opcode: 104}

  - needs: [wmma_wide_k, swmmac_wide_k]
    call: swmmac_wide
    layout: swmmac_wide
    wave: 32
    modifiers: [index_key, reuse]
    doubt: >-
      The guide calls D fp32 in this instruction's description, and bf16 in half of C's registers in its note and its
      instruction table, which are followed here. The builtin returns eight floats.
    rows:
      swmmac_bf16f32_16x16x64_bf16: {shape: 16x16x64, ab: bf16, c: fp32, d: bf16, opcode: 105}

  - needs: [wmma_wide_k, swmmac_wide_k]
    call: swmmac_wide_fp8
    layout: swmmac_wide
    wave: 32
    modifiers: [index_key, reuse]
    rows:
      swmmac_f32_16x16x128_fp8_fp8: {shape: 16x16x128, a: fp8, b: fp8, c: fp32, opcode: 115}
      swmmac_f32_16x16x128_fp8_bf8: {shape: 16x16x128, a: fp8, b: bf8, c: fp32, opcode: 116}
      swmmac_f32_16x16x128_bf8_fp8: {shape: 16x16x128, a: bf8, b: fp8, c: fp32, opcode: 117}
      swmmac_f32_16x16x128_bf8_bf8: {shape: 16x16x128, a: bf8, b: bf8, c: fp32, opcode: 118}
      swmmac_f16_16x16x128_fp8_fp8: {shape: 16x16x128, a: fp8, b: fp8, c: fp16, opcode: 119}
      swmmac_f16_16x16x128_fp8_bf8: {shape: 16x16x128, a: fp8, b: bf8, c: fp16, opcode: 120}
      swmmac_f16_16x16x128_bf8_fp8: {shape: 16x16x128, a: bf8, b: fp8, c: fp16, opcode: 121}
      swmmac_f16_16x16x128_bf8_bf8: {shape: 16x16x128, a: bf8, b: bf8, c: fp16, opcode: 122}

  - needs: [wmma_wide_k, swmmac_wide_k]
    call: swmmac_wide_int
    layout: swmmac_wide
    wave: 32
    modifiers: [sign, clamp, index_key, reuse]
    rows:
      swmmac_i32_16x16x128_iu8: {shape: 16x16x128, ab: iu8, c: i32, opcode: 123}
