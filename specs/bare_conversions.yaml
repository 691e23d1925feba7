# Convert instructions that no cast uses, but that the compiler or a kernel's own code may. The emulator runs these and
# the rows of conversions.yaml. docs/tables-numbers.md explains the columns. Source: LLVM's list of mnemonics.
format: 1
bare_conversions:
  - takes: []
    rows:
      v_cvt_f16_bf8: {result: fp16, source: bf8,  count: 1}
      v_cvt_f16_fp8: {result: fp16, source: fp8,  count: 1}

  - takes: [unit_scales]
    rows:
      v_cvt_scale_pk8_f16_bf8: {result: fp16, source: bf8,  count: 8}
      v_cvt_scale_pk8_f16_fp8: {result: fp16, source: fp8,  count: 8}
      v_cvt_scale_pk8_f32_bf8: {result: fp32, source: bf8,  count: 8}
      v_cvt_scale_pk8_f32_fp8: {result: fp32, source: fp8,  count: 8}

  - takes: [scale]
    rows:
      v_cvt_scalef32_f16_bf8:      {result: fp16, source: bf8,  count: 1}
      v_cvt_scalef32_f16_fp8:      {result: fp16, source: fp8,  count: 1}
      v_cvt_scalef32_f32_bf8:      {result: fp32, source: bf8,  count: 1}
      v_cvt_scalef32_f32_fp8:      {result: fp32, source: fp8,  count: 1}
      v_cvt_scalef32_pk32_bf6_f32: {result: bf6,  source: fp32, count: 32}
      v_cvt_scalef32_pk32_fp6_f32: {result: fp6,  source: fp32, count: 32}

  - takes: [seed, scale]
    rows:
      v_cvt_scalef32_sr_bf8_bf16:      {result: bf8,  source: bf16, count: 1}
      v_cvt_scalef32_sr_bf8_f16:       {result: bf8,  source: fp16, count: 1}
      v_cvt_scalef32_sr_fp8_bf16:      {result: fp8,  source: bf16, count: 1}
      v_cvt_scalef32_sr_fp8_f16:       {result: fp8,  source: fp16, count: 1}
      v_cvt_scalef32_sr_pk_fp4_bf16:   {result: fp4,  source: bf16, count: 2}
      v_cvt_scalef32_sr_pk_fp4_f16:    {result: fp4,  source: fp16, count: 2}
      v_cvt_scalef32_sr_pk_fp4_f32:    {result: fp4,  source: fp32, count: 2}
      v_cvt_scalef32_sr_pk8_fp8_f32:   {result: fp8,  source: fp32, count: 8}
      v_cvt_scalef32_sr_pk8_fp8_f16:   {result: fp8,  source: fp16, count: 8}
      v_cvt_scalef32_sr_pk8_fp8_bf16:  {result: fp8,  source: bf16, count: 8}
      v_cvt_scalef32_sr_pk8_bf8_f32:   {result: bf8,  source: fp32, count: 8}
      v_cvt_scalef32_sr_pk8_bf8_f16:   {result: bf8,  source: fp16, count: 8}
      v_cvt_scalef32_sr_pk8_bf8_bf16:  {result: bf8,  source: bf16, count: 8}
      v_cvt_scalef32_sr_pk8_fp4_f32:   {result: fp4,  source: fp32, count: 8}
      v_cvt_scalef32_sr_pk8_fp4_f16:   {result: fp4,  source: fp16, count: 8}
      v_cvt_scalef32_sr_pk8_fp4_bf16:  {result: fp4,  source: bf16, count: 8}
      v_cvt_scalef32_sr_pk16_fp6_f32:  {result: fp6,  source: fp32, count: 16}
      v_cvt_scalef32_sr_pk16_fp6_f16:  {result: fp6,  source: fp16, count: 16}
      v_cvt_scalef32_sr_pk16_fp6_bf16: {result: fp6,  source: bf16, count: 16}
      v_cvt_scalef32_sr_pk16_bf6_f32:  {result: bf6,  source: fp32, count: 16}
      v_cvt_scalef32_sr_pk16_bf6_f16:  {result: bf6,  source: fp16, count: 16}
      v_cvt_scalef32_sr_pk16_bf6_bf16: {result: bf6,  source: bf16, count: 16}
      v_cvt_scalef32_sr_pk32_fp6_f32:  {result: fp6,  source: fp32, count: 32}
      v_cvt_scalef32_sr_pk32_fp6_f16:  {result: fp6,  source: fp16, count: 32}
      v_cvt_scalef32_sr_pk32_fp6_bf16: {result: fp6,  source: bf16, count: 32}
      v_cvt_scalef32_sr_pk32_bf6_f32:  {result: bf6,  source: fp32, count: 32}
      v_cvt_scalef32_sr_pk32_bf6_f16:  {result: bf6,  source: fp16, count: 32}
      v_cvt_scalef32_sr_pk32_bf6_bf16: {result: bf6,  source: bf16, count: 32}

  - takes: [seed]
    rows:
      v_cvt_sr_bf16_f32:    {result: bf16, source: fp32, count: 1}
      v_cvt_sr_f16_f32:     {result: fp16, source: fp32, count: 1}
      v_cvt_sr_bf8_f16:     {result: bf8,  source: fp16, count: 1}
      v_cvt_sr_fp8_f16:     {result: fp8,  source: fp16, count: 1}
      v_cvt_sr_pk_bf16_f32: {result: bf16, source: fp32, count: 2}
      v_cvt_sr_pk_f16_f32:  {result: fp16, source: fp32, count: 2}
