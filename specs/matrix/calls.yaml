# How clang's matrix builtins are called. docs/tables-matrix.md explains the columns.
format: 1

# What `a`, `b`, `c`, `d` and `scale` may say in a row. Where a type has several dtypes, an argument picks one by position.
matrix_types:
  fp64:   {dtypes: [fp64],                    c_type: double}
  fp32:   {dtypes: [fp32],                    c_type: float}
  xf32:   {dtypes: [fp32],                    c_type: float,    mantissa: 10}
  fp16:   {dtypes: [fp16],                    c_type: _Float16}
  bf16:   {dtypes: [bf16],                    c_type: short}
  fp8:    {dtypes: [fp8],                     c_type: int}
  bf8:    {dtypes: [bf8],                     c_type: int}
  fp4:    {dtypes: [fp4],                     c_type: int}
  f8f6f4: {dtypes: [fp8, bf8, fp6, bf6, fp4], c_type: int}
  i32:    {dtypes: [i32],                     c_type: int}
  i8:     {dtypes: [i8],                      c_type: int}
  iu8:    {dtypes: [u8, i8],                  c_type: int}
  iu4:    {dtypes: [u4, i4],                  c_type: int}
  e8m0:   {dtypes: [e8m0],                    c_type: int}
  scale8:  # the CDNA5 guide lists the legal combinations
    dtypes: [e8m0, e5m3, fp8]
    c_type: int
    only_for: {e5m3: [fp4], fp8: [fp4]}
    alike_for: [fp4]

matrix_calls:
  mfma:
    family: mfma
    since: 19
    arguments: a b c cbsz abid blgp
    c_types_before: {22: {fp16: __fp16}}
  mfma_long:
    family: mfma
    since: 19
    arguments: a b c cbsz abid blgp
    c_types: {a: long long, b: long long}
  mfma_wide:
    family: mfma
    since: 22
    arguments: a b c cbsz abid blgp
    c_types: {bf16: __bf16}
  mfma_scale:
    family: mfma
    since: 22
    arguments: a b c format_a format_b scale_select_a scale_a scale_select_b scale_b
  smfmac:
    family: mfma
    since: 19
    arguments: a b c index cbsz abid
    c_types_before: {22: {fp16: __fp16}}
  smfmac_wide:
    family: mfma
    since: 22
    arguments: a b c index cbsz abid
    c_types: {bf16: __bf16}

  wmma:
    family: wmma
    since: 19
    arguments: a b c
    c_types_before: {22: {fp16: __fp16}}
  wmma_opsel:
    family: wmma
    since: 19
    arguments: a b c opsel
    c_types_before: {22: {fp16: __fp16}}
  wmma_int:
    family: wmma
    since: 19
    arguments: sign_a a sign_b b c clamp
  swmmac:
    family: wmma
    since: 19
    arguments: a b c index
    c_types: {fp16: __fp16}
    c_types_before: {22: {index: short x1}}
  swmmac_int:
    family: wmma
    since: 19
    arguments: sign_a a sign_b b c index clamp
    c_types_before: {22: {index: short x1}}

  wmma_wide:
    family: wmma
    since: 22
    arguments: reserved a reserved b mod_c c reuse_a reuse_b
    c_types: {bf16: __bf16}
    c_types_before: {23: {fp16: __fp16}}
  wmma_wide_fp8:
    family: wmma
    since: 22
    arguments: a b mod_c c reuse_a reuse_b
    c_types_before: {23: {fp16: __fp16}}
  wmma_wide_int:
    family: wmma
    since: 22
    arguments: sign_a a sign_b b c reuse_a reuse_b clamp?
  wmma_wide_f8f6f4:
    family: wmma
    since: 22
    arguments: format_a a format_b b mod_c c
  wmma_wide_f4:
    family: wmma
    since: 22
    arguments: a b mod_c c
  wmma_wide_scale_f8f6f4: &scaled_f8f6f4
    family: wmma
    since: 22
    arguments: >-
      format_a a format_b b mod_c c
      scale_select_a scale_format_a scale_a scale_select_b scale_format_b scale_b reuse_a reuse_b
  wmma_wide_scale_f4: &scaled_f4
    family: wmma
    since: 22
    arguments: a b mod_c c scale_select_a scale_format_a scale_a scale_select_b scale_format_b scale_b reuse_a reuse_b
  wmma_wide_scale16_f8f6f4:
    <<: *scaled_f8f6f4
    c_types: {scale_a: long, scale_b: long}
  wmma_wide_scale16_f4:
    <<: *scaled_f4
    c_types: {scale_a: long, scale_b: long}
  swmmac_wide:
    family: wmma
    since: 22
    arguments: reserved a reserved b c index reuse_a reuse_b
    c_types: {bf16: __bf16}
    c_types_before: {23: {fp16: __fp16}}
  # Before clang 23 these two pass one of the two registers of indices that the instruction reads.
  swmmac_wide_fp8:
    family: wmma
    since: 22
    arguments: a b c index reuse_a reuse_b
    c_types_before: {23: {fp16: __fp16, index: int x1}}
  swmmac_wide_int:
    family: wmma
    since: 22
    arguments: sign_a a sign_b b c index reuse_a reuse_b clamp?
    c_types_before: {23: {index: int x1}}
