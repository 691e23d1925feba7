# The constant arguments of the matrix builtins. docs/tables-matrix.md explains the columns.
format: 1

matrix_controls:
  cbsz:           {c_type: int,   bits: 3, obeyed_with: [cbsz], means: "log2 of the blocks that share one block of A"}
  abid:           {c_type: int,   bits: 4, obeyed_with: [cbsz, abid_index], names: [abid, index_set], means: "which block of A is shared, or which set of indices is read"}
  blgp:           {c_type: int,   bits: 3, obeyed_with: [blgp, blgp_neg], means: "permutation of B's lanes; for fp64, bits that negate A, B and C"}
  format_a:       {c_type: int,   picks: a, assembly: {mfma: cbsz, wmma: matrix_a_fmt}, codes: matrix_format, means: "dtype of A"}
  format_b:       {c_type: int,   picks: b, assembly: {mfma: blgp, wmma: matrix_b_fmt}, codes: matrix_format, means: "dtype of B"}
  sign_a:         {c_type: bool,  picks: a, means: "A is signed"}
  sign_b:         {c_type: bool,  picks: b, means: "B is signed"}
  scale_format_a: {c_type: int,   picks: scale_a, names: [scale_type_a], assembly: {wmma: matrix_a_scale_fmt}, codes: matrix_scale_format, means: "dtype of A's scales"}
  scale_format_b: {c_type: int,   picks: scale_b, names: [scale_type_b], assembly: {wmma: matrix_b_scale_fmt}, codes: matrix_scale_format, means: "dtype of B's scales"}
  scale_select_a: {c_type: int,   bits: 2, names: [scale_set_a], assembly: {wmma: matrix_a_scale}, codes: matrix_scale_set, means: "which set of A's scales is read"}
  scale_select_b: {c_type: int,   bits: 2, names: [scale_set_b], assembly: {wmma: matrix_b_scale}, codes: matrix_scale_set, means: "which set of B's scales is read"}
  opsel:          {c_type: bool,  flags: {upper_halves: 1}, means: "C and D use the upper halves of their registers"}
  mod_c:          {c_type: short, bits: 2, flags: {negate_c: 1, abs_c: 2}, changes_c: true, means: "1 negates C, 2 takes its absolute value, 3 does both"}
  clamp:          {c_type: bool,  means: "the sum saturates"}
  reuse_a:        {c_type: bool,  assembly: {wmma: matrix_a_reuse}, hint: true, means: "hint that the next instruction has the same A"}
  reuse_b:        {c_type: bool,  assembly: {wmma: matrix_b_reuse}, hint: true, means: "hint that the next instruction has the same B"}
  reserved:       {c_type: bool,  names: [], means: "must be false: it sets a negation bit that the ISA guide requires to be zero"}
