# WMMA: section 7.9 of the RDNA3 ISA guide. Each instruction has a builtin for each wave size.
format: 1

matrix:
  - needs: [wmma_rdna3]
    call: wmma
    layout: wmma_rdna3
    suffix: "_w{wave}"
    modifiers: [neg_ab, neg_c]
    valu_delay: 0
    rounding: [complement_2]
    rows:
      wmma_f32_16x16x16_f16_w32:  {shape: 16x16x16, wave: 32, ab: fp16, c: fp32, cycles: 32, opcode: 64}
      wmma_f32_16x16x16_f16_w64:  {shape: 16x16x16, wave: 64, ab: fp16, c: fp32, cycles: 32, opcode: 64}
      wmma_f32_16x16x16_bf16_w32: {shape: 16x16x16, wave: 32, ab: bf16, c: fp32, cycles: 32, opcode: 65}
      wmma_f32_16x16x16_bf16_w64: {shape: 16x16x16, wave: 64, ab: bf16, c: fp32, cycles: 32, opcode: 65}

  - needs: [wmma_rdna3]
    call: wmma_opsel
    layout: wmma_rdna3
    suffix: "_w{wave}"
    modifiers: [neg_ab, neg_c, opsel]
    valu_delay: 0
    rounding: [complement_2]
    rows:
      wmma_f16_16x16x16_f16_w32:   {shape: 16x16x16, wave: 32, ab: fp16, c: fp16, cycles: 32, opcode: 66}
      wmma_f16_16x16x16_f16_w64:   {shape: 16x16x16, wave: 64, ab: fp16, c: fp16, cycles: 32, opcode: 66}
      wmma_bf16_16x16x16_bf16_w32: {shape: 16x16x16, wave: 32, ab: bf16, c: bf16, cycles: 32, opcode: 67}
      wmma_bf16_16x16x16_bf16_w64: {shape: 16x16x16, wave: 64, ab: bf16, c: bf16, cycles: 32, opcode: 67}

  # The same instructions with D in C's registers, so that the halves which opsel does not pick keep their values.
  - needs: [wmma_rdna3]
    call: wmma_opsel
    layout: wmma_rdna3
    suffix: "_tied_w{wave}"
    modifiers: [neg_ab, neg_c, opsel]
    valu_delay: 0
    tied: true
    rounding: [complement_2]
    rows:
      wmma_f16_16x16x16_f16_tied_w32:   {shape: 16x16x16, wave: 32, ab: fp16, c: fp16, cycles: 32, opcode: 66}
      wmma_f16_16x16x16_f16_tied_w64:   {shape: 16x16x16, wave: 64, ab: fp16, c: fp16, cycles: 32, opcode: 66}
      wmma_bf16_16x16x16_bf16_tied_w32: {shape: 16x16x16, wave: 32, ab: bf16, c: bf16, cycles: 32, opcode: 67}
      wmma_bf16_16x16x16_bf16_tied_w64: {shape: 16x16x16, wave: 64, ab: bf16, c: bf16, cycles: 32, opcode: 67}

  - needs: [wmma_rdna3]
    call: wmma_int
    layout: wmma_rdna3
    suffix: "_w{wave}"
    modifiers: [sign, clamp]
    valu_delay: 0
    rows:
      wmma_i32_16x16x16_iu8_w32: {shape: 16x16x16, wave: 32, ab: iu8, c: i32, cycles: 32, opcode: 68, rounding: [clamp_2]}
      wmma_i32_16x16x16_iu8_w64: {shape: 16x16x16, wave: 64, ab: iu8, c: i32, cycles: 32, opcode: 68, rounding: [clamp_2]}
      wmma_i32_16x16x16_iu4_w32: {shape: 16x16x16, wave: 32, ab: iu4, c: i32, cycles: 16, opcode: 69, rounding: [clamp_4]}
      wmma_i32_16x16x16_iu4_w64: {shape: 16x16x16, wave: 64, ab: iu4, c: i32, cycles: 16, opcode: 69, rounding: [clamp_4]}
