# Convert instructions, each under the name of its builtin less `__builtin_amdgcn_`. A pair of types without a row is
# converted in software, to the same bits. docs/tables-numbers.md explains the columns.
# Sources: the VALU chapters of the CDNA3, CDNA4, CDNA5 and RDNA4 ISA guides.
format: 1
conversions:
  - saturates: true
    rows:
      cvt_pk_i16: {result: i16, source: i32, count: 2, call: [x0, x1], mnemonic: v_cvt_pk_i16_i32}

  - needs: [ashr_pk]
    since: 22
    saturates: true
    rows:
      ashr_pk_i8_i32: {result: i8, source: i32, count: 2, call: [x0, x1, zero]}
      ashr_pk_u8_i32: {result: u8, source: i32, count: 2, call: [x0, x1, zero]}

  - needs: [cvt_fp8]
    rows:
      cvt_pk_fp8_f32: {result: fp8,  source: fp32, count: 2, call: [x0, x1, old, part]}
      cvt_pk_bf8_f32: {result: bf8,  source: fp32, count: 2, call: [x0, x1, old, part]}
      cvt_sr_fp8_f32: {result: fp8,  source: fp32, count: 1, call: [x0, seed, old, part]}
      cvt_sr_bf8_f32: {result: bf8,  source: fp32, count: 1, call: [x0, seed, old, part]}
      cvt_pk_f32_fp8: {result: fp32, source: fp8,  count: 2, call: [x0, part]}
      cvt_pk_f32_bf8: {result: fp32, source: bf8,  count: 2, call: [x0, part]}
      cvt_f32_fp8:    {result: fp32, source: fp8,  count: 1, call: [x0, part]}
      cvt_f32_bf8:    {result: fp32, source: bf8,  count: 1, call: [x0, part]}

  - needs: [cvt_fp8_f16]
    rows:
      cvt_pk_fp8_f16: {result: fp8,  source: fp16, count: 2, call: [x]}
      cvt_pk_bf8_f16: {result: bf8,  source: fp16, count: 2, call: [x]}
      cvt_pk_f16_fp8: {result: fp16, source: fp8,  count: 2, call: [x0]}
      cvt_pk_f16_bf8: {result: fp16, source: bf8,  count: 2, call: [x0]}

  - needs: [cvt_fp8_f16]
    modifier: clamp
    rows:
      cvt_pk_fp8_f32_e5m3: {result: e5m3, source: fp32, count: 2, call: [x0, x1, old, part],   mnemonic: v_cvt_pk_fp8_f32}
      cvt_sr_fp8_f32_e5m3: {result: e5m3, source: fp32, count: 1, call: [x0, seed, old, part], mnemonic: v_cvt_sr_fp8_f32}
      cvt_f32_fp8_e5m3:    {result: fp32, source: e5m3, count: 1, call: [x0, part],            mnemonic: v_cvt_f32_fp8}

  - needs: [cvt_scale_pk]
    rows:
      cvt_scalef32_pk_fp8_f32:  {result: fp8, source: fp32, count: 2, call: [old, x0, x1, scale, part]}
      cvt_scalef32_pk_fp8_f16:  {result: fp8, source: fp16, count: 2, call: [old, x, scale, part]}
      cvt_scalef32_pk_fp8_bf16: {result: fp8, source: bf16, count: 2, call: [old, x, scale, part]}
      cvt_scalef32_pk_bf8_f32:  {result: bf8, source: fp32, count: 2, call: [old, x0, x1, scale, part]}
      cvt_scalef32_pk_bf8_f16:  {result: bf8, source: fp16, count: 2, call: [old, x, scale, part]}
      cvt_scalef32_pk_bf8_bf16: {result: bf8, source: bf16, count: 2, call: [old, x, scale, part]}
      cvt_scalef32_pk_fp4_f32:  {result: fp4, source: fp32, count: 2, call: [old, x0, x1, scale, part]}
      cvt_scalef32_pk_fp4_f16:  {result: fp4, source: fp16, count: 2, call: [old, x, scale, part]}
      cvt_scalef32_pk_fp4_bf16: {result: fp4, source: bf16, count: 2, call: [old, x, scale, part]}
      cvt_scalef32_sr_fp8_f32:  {result: fp8, source: fp32, count: 1, call: [old, x0, seed, scale, part]}
      cvt_scalef32_sr_bf8_f32:  {result: bf8, source: fp32, count: 1, call: [old, x0, seed, scale, part]}

  - needs: [cvt_scale_pk]
    count: 2
    call: [x0, scale, part]
    rows:
      cvt_scalef32_pk_f32_fp8:  {result: fp32, source: fp8}
      cvt_scalef32_pk_f16_fp8:  {result: fp16, source: fp8}
      cvt_scalef32_pk_bf16_fp8: {result: bf16, source: fp8}
      cvt_scalef32_pk_f32_bf8:  {result: fp32, source: bf8}
      cvt_scalef32_pk_f16_bf8:  {result: fp16, source: bf8}
      cvt_scalef32_pk_bf16_bf8: {result: bf16, source: bf8}
      cvt_scalef32_pk_f32_fp4:  {result: fp32, source: fp4}
      cvt_scalef32_pk_f16_fp4:  {result: fp16, source: fp4}
      cvt_scalef32_pk_bf16_fp4: {result: bf16, source: fp4}

  - needs: [cvt_scale_pk]
    count: 32
    call: [x, scale]
    rows:
      cvt_scalef32_2xpk16_fp6_f32: {result: fp6,  source: fp32, call: [even, odd, scale]}
      cvt_scalef32_pk32_fp6_f16:   {result: fp6,  source: fp16}
      cvt_scalef32_pk32_fp6_bf16:  {result: fp6,  source: bf16}
      cvt_scalef32_2xpk16_bf6_f32: {result: bf6,  source: fp32, call: [even, odd, scale]}
      cvt_scalef32_pk32_bf6_f16:   {result: bf6,  source: fp16}
      cvt_scalef32_pk32_bf6_bf16:  {result: bf6,  source: bf16}
      cvt_scalef32_pk32_f32_fp6:   {result: fp32, source: fp6}
      cvt_scalef32_pk32_f16_fp6:   {result: fp16, source: fp6}
      cvt_scalef32_pk32_bf16_fp6:  {result: bf16, source: fp6}
      cvt_scalef32_pk32_f32_bf6:   {result: fp32, source: bf6}
      cvt_scalef32_pk32_f16_bf6:   {result: fp16, source: bf6}
      cvt_scalef32_pk32_bf16_bf6:  {result: bf16, source: bf6}

  - needs: [cvt_scale_pk8]
    call: [x, scale]
    rows:
      cvt_scalef32_pk8_fp8_f32:   {result: fp8, source: fp32, count: 8}
      cvt_scalef32_pk8_fp8_f16:   {result: fp8, source: fp16, count: 8}
      cvt_scalef32_pk8_fp8_bf16:  {result: fp8, source: bf16, count: 8}
      cvt_scalef32_pk8_bf8_f32:   {result: bf8, source: fp32, count: 8}
      cvt_scalef32_pk8_bf8_f16:   {result: bf8, source: fp16, count: 8}
      cvt_scalef32_pk8_bf8_bf16:  {result: bf8, source: bf16, count: 8}
      cvt_scalef32_pk8_fp4_f32:   {result: fp4, source: fp32, count: 8}
      cvt_scalef32_pk8_fp4_f16:   {result: fp4, source: fp16, count: 8}
      cvt_scalef32_pk8_fp4_bf16:  {result: fp4, source: bf16, count: 8}
      cvt_scalef32_pk16_fp6_f32:  {result: fp6, source: fp32, count: 16}
      cvt_scalef32_pk16_fp6_f16:  {result: fp6, source: fp16, count: 16}
      cvt_scalef32_pk16_fp6_bf16: {result: fp6, source: bf16, count: 16}
      cvt_scalef32_pk16_bf6_f32:  {result: bf6, source: fp32, count: 16}
      cvt_scalef32_pk16_bf6_f16:  {result: bf6, source: fp16, count: 16}
      cvt_scalef32_pk16_bf6_bf16: {result: bf6, source: bf16, count: 16}

  # These read their scale from another lane (CDNA5 tables 36 and 37), so they get 1.0 and the cast multiplies after.
  - needs: [cvt_scale_pk8]
    call: [x, unit_scales, zero]
    rows:
      cvt_scale_pk8_bf16_fp8:  {result: bf16, source: fp8, count: 8}
      cvt_scale_pk8_bf16_bf8:  {result: bf16, source: bf8, count: 8}
      cvt_scale_pk8_f32_fp4:   {result: fp32, source: fp4, count: 8}
      cvt_scale_pk8_f16_fp4:   {result: fp16, source: fp4, count: 8}
      cvt_scale_pk8_bf16_fp4:  {result: bf16, source: fp4, count: 8}
      cvt_scale_pk16_f32_fp6:  {result: fp32, source: fp6, count: 16}
      cvt_scale_pk16_f16_fp6:  {result: fp16, source: fp6, count: 16}
      cvt_scale_pk16_bf16_fp6: {result: bf16, source: fp6, count: 16}
      cvt_scale_pk16_f32_bf6:  {result: fp32, source: bf6, count: 16}
      cvt_scale_pk16_f16_bf6:  {result: fp16, source: bf6, count: 16}
      cvt_scale_pk16_bf16_bf6: {result: bf16, source: bf6, count: 16}
