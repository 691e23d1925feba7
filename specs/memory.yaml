# Memory instructions, by the builtin or LLVM intrinsic that reaches them. The header splits any other width into these.
# `mnemonics` lists each family's spelling, and `offset_bits` sizes the immediate offset.
# Transposing loads are in transposes.yaml.
format: 1
memory:
  - op: load
    rows:
      raw_buffer_load_b8:   {bytes: 1,  mnemonics: [buffer_load_ubyte,   buffer_load_u8]}
      raw_buffer_load_b16:  {bytes: 2,  mnemonics: [buffer_load_ushort,  buffer_load_u16]}
      raw_buffer_load_b32:  {bytes: 4,  mnemonics: [buffer_load_dword,   buffer_load_b32]}
      raw_buffer_load_b64:  {bytes: 8,  mnemonics: [buffer_load_dwordx2, buffer_load_b64]}
      raw_buffer_load_b96:  {bytes: 12, mnemonics: [buffer_load_dwordx3, buffer_load_b96]}
      raw_buffer_load_b128: {bytes: 16, mnemonics: [buffer_load_dwordx4, buffer_load_b128]}
  - op: store
    rows:
      raw_buffer_store_b8:   {bytes: 1,  mnemonics: [buffer_store_byte,    buffer_store_b8]}
      raw_buffer_store_b16:  {bytes: 2,  mnemonics: [buffer_store_short,   buffer_store_b16]}
      raw_buffer_store_b32:  {bytes: 4,  mnemonics: [buffer_store_dword,   buffer_store_b32]}
      raw_buffer_store_b64:  {bytes: 8,  mnemonics: [buffer_store_dwordx2, buffer_store_b64]}
      raw_buffer_store_b96:  {bytes: 12, mnemonics: [buffer_store_dwordx3, buffer_store_b96]}
      raw_buffer_store_b128: {bytes: 16, mnemonics: [buffer_store_dwordx4, buffer_store_b128]}

  # Lane i lands lane_stride * i bytes past one address for the wave. async_load packs lanes, so it uses only the
  # rows whose stride is their width.
  - op: load_to_lds
    needs: [buffer_load_lds]
    offset_bits: 12
    rows:
      buffer_load_lds_b8:  {bytes: 1, lane_stride: 4, mnemonics: [buffer_load_ubyte]}
      buffer_load_lds_b16: {bytes: 2, lane_stride: 4, mnemonics: [buffer_load_ushort]}
      buffer_load_lds_b32: {bytes: 4, lane_stride: 4, mnemonics: [buffer_load_dword]}
  - op: load_to_lds
    needs: [buffer_load_lds_wide]
    offset_bits: 12
    rows:
      buffer_load_lds_b96:  {bytes: 12, lane_stride: 16, mnemonics: [buffer_load_dwordx3]}
      buffer_load_lds_b128: {bytes: 16, lane_stride: 16, mnemonics: [buffer_load_dwordx4]}

  # Each lane gives its own global and LDS address. Nothing checks bounds.
  - op: async_load_to_lds
    needs: [async_load_lds]
    offset_bits: 23
    rows:
      global_load_async_to_lds_b8:   {bytes: 1,  mnemonics: [global_load_async_to_lds_b8]}
      global_load_async_to_lds_b32:  {bytes: 4,  mnemonics: [global_load_async_to_lds_b32]}
      global_load_async_to_lds_b64:  {bytes: 8,  mnemonics: [global_load_async_to_lds_b64]}
      global_load_async_to_lds_b128: {bytes: 16, mnemonics: [global_load_async_to_lds_b128]}

  # Where an arch lacks the row for a type, atomic_add loops on compare-and-swap.
  - op: atomic_add
    rows:
      buffer_atomic_add_i32:    {bytes: 4, dtype: i32,  intrinsic: add.i32,     mnemonics: [buffer_atomic_add, buffer_atomic_add_u32]}
      buffer_atomic_add_i64:    {bytes: 8, dtype: i64,  intrinsic: add.i64,     mnemonics: [buffer_atomic_add_x2, buffer_atomic_add_u64]}
      buffer_atomic_add_f32:    {bytes: 4, dtype: fp32, intrinsic: fadd.f32,    needs: [atomic_add_f32],    mnemonics: [buffer_atomic_add_f32]}
      buffer_atomic_add_f16x2:  {bytes: 4, dtype: fp16, intrinsic: fadd.v2f16,  needs: [atomic_add_f16x2],  mnemonics: [buffer_atomic_pk_add_f16]}
      buffer_atomic_add_bf16x2: {bytes: 4, dtype: bf16, intrinsic: fadd.v2bf16, needs: [atomic_add_bf16x2], mnemonics: [buffer_atomic_pk_add_bf16]}
