# MFMA with a 2:4 sparse A: "Sparse Matrices" in the CDNA3 and CDNA4 ISA guides. K is the dense depth.
format: 1

matrix:
  - needs: [mfma_sparse]
    call: smfmac
    layout: mfma
    wave: 64
    modifiers: [abid_index]
    valu_delay: 8
    rows:
      smfmac_f32_32x32x16_f16:  {shape: 32x32x16, ab: fp16, c: fp32, cycles: 32, opcode: 100}
      smfmac_f32_16x16x32_f16:  {shape: 16x16x32, ab: fp16, c: fp32, cycles: 16, opcode: 98}
      smfmac_f32_32x32x16_bf16: {shape: 32x32x16, ab: bf16, c: fp32, cycles: 32, opcode: 104}
      smfmac_f32_16x16x32_bf16: {shape: 16x16x32, ab: bf16, c: fp32, cycles: 16, opcode: 102}
      smfmac_i32_32x32x32_i8:   {shape: 32x32x32, ab: i8,   c: i32,  cycles: 32, opcode: 108}
      smfmac_i32_16x16x64_i8:   {shape: 16x16x64, ab: i8,   c: i32,  cycles: 16, opcode: 106}

  - needs: [mfma_sparse, mfma_fp8]
    call: smfmac
    layout: mfma
    wave: 64
    modifiers: [abid_index]
    valu_delay: 8
    rows:
      smfmac_f32_32x32x32_bf8_bf8: {shape: 32x32x32, a: bf8, b: bf8, c: fp32, cycles: 32, opcode: 124}
      smfmac_f32_32x32x32_bf8_fp8: {shape: 32x32x32, a: bf8, b: fp8, c: fp32, cycles: 32, opcode: 125}
      smfmac_f32_32x32x32_fp8_bf8: {shape: 32x32x32, a: fp8, b: bf8, c: fp32, cycles: 32, opcode: 126}
      smfmac_f32_32x32x32_fp8_fp8: {shape: 32x32x32, a: fp8, b: fp8, c: fp32, cycles: 32, opcode: 127}
      smfmac_f32_16x16x64_bf8_bf8: {shape: 16x16x64, a: bf8, b: bf8, c: fp32, cycles: 16, opcode: 120}
      smfmac_f32_16x16x64_bf8_fp8: {shape: 16x16x64, a: bf8, b: fp8, c: fp32, cycles: 16, opcode: 121}
      smfmac_f32_16x16x64_fp8_bf8: {shape: 16x16x64, a: fp8, b: bf8, c: fp32, cycles: 16, opcode: 122}
      smfmac_f32_16x16x64_fp8_fp8: {shape: 16x16x64, a: fp8, b: fp8, c: fp32, cycles: 16, opcode: 123}

  - needs: [mfma_sparse, mfma_wide_k]
    call: smfmac_wide
    layout: smfmac_wide
    wave: 64
    modifiers: [abid_index]
    double_rate: true
    rows:
      smfmac_f32_32x32x32_f16:  {shape: 32x32x32,  ab: fp16, c: fp32, cycles: 32, opcode: 91}
      smfmac_f32_16x16x64_f16:  {shape: 16x16x64,  ab: fp16, c: fp32, cycles: 16, opcode: 90}
      smfmac_f32_32x32x32_bf16: {shape: 32x32x32,  ab: bf16, c: fp32, cycles: 32, opcode: 70}
      smfmac_f32_16x16x64_bf16: {shape: 16x16x64,  ab: bf16, c: fp32, cycles: 16, opcode: 57}
      smfmac_i32_32x32x64_i8:   {shape: 32x32x64,  ab: i8,   c: i32,  cycles: 32, opcode: 71}
      smfmac_i32_16x16x128_i8:  {shape: 16x16x128, ab: i8,   c: i32,  cycles: 16, opcode: 58}

      smfmac_f32_32x32x64_bf8_bf8:  {shape: 32x32x64,  a: bf8, b: bf8, c: fp32, cycles: 32, opcode: 75}
      smfmac_f32_32x32x64_bf8_fp8:  {shape: 32x32x64,  a: bf8, b: fp8, c: fp32, cycles: 32, opcode: 78}
      smfmac_f32_32x32x64_fp8_bf8:  {shape: 32x32x64,  a: fp8, b: bf8, c: fp32, cycles: 32, opcode: 79}
      smfmac_f32_32x32x64_fp8_fp8:  {shape: 32x32x64,  a: fp8, b: fp8, c: fp32, cycles: 32, opcode: 83}
      smfmac_f32_16x16x128_bf8_bf8: {shape: 16x16x128, a: bf8, b: bf8, c: fp32, cycles: 16, opcode: 59}
      smfmac_f32_16x16x128_bf8_fp8: {shape: 16x16x128, a: bf8, b: fp8, c: fp32, cycles: 16, opcode: 60}
      smfmac_f32_16x16x128_fp8_bf8: {shape: 16x16x128, a: fp8, b: bf8, c: fp32, cycles: 16, opcode: 61}
      smfmac_f32_16x16x128_fp8_fp8: {shape: 16x16x128, a: fp8, b: fp8, c: fp32, cycles: 16, opcode: 67}
