# What the values of a field mean. docs/tables-descriptors.md explains who reads each row.
format: 1
codes:
  # Source: "Range Checking" and "Buffer Resource" in AMD's ISA guides.
  bounds_modes:      {values: {0: index_and_stride, 1: index, 2: not_empty, 3: offset}}
  byte_bounds_modes: {values: {0: bytes, 1: bytes_and_stride}}
  stride_scale:      {values: {0: 1, 1: 4, 2: 8, 3: 32}}

  # Source: "Cache Controls" in the RDNA4 and CDNA5 ISA guides.
  scope: {values: {0: cu, 1: se, 2: dev, 3: sys}}
  load_temporal_hint:
    values:
      0: regular
      1: non_temporal
      2: high_temporal
      3: last_use
      4: non_temporal_regular
      5: regular_non_temporal
      6: non_temporal_high_temporal
  store_temporal_hint:
    values:
      0: regular
      1: non_temporal
      2: high_temporal
      3: write_back
      4: non_temporal_regular
      5: regular_non_temporal
      6: non_temporal_high_temporal
      7: non_temporal_write_back

  # As LLVM's assembler spells the values of matrix controls.
  matrix_format:       {values: {0: MATRIX_FMT_FP8, 1: MATRIX_FMT_BF8, 2: MATRIX_FMT_FP6, 3: MATRIX_FMT_BF6, 4: MATRIX_FMT_FP4}}
  matrix_scale_format: {values: {0: MATRIX_SCALE_FMT_E8, 1: MATRIX_SCALE_FMT_E5M3, 2: MATRIX_SCALE_FMT_E4M3}}
  matrix_scale_set:    {values: {0: MATRIX_SCALE_ROW0, 1: MATRIX_SCALE_ROW1}}
