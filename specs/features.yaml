# What an arch may have. Each becomes the macro OPUS_HAS_<NAME>, which is 0 or 1.
# `silent` and `instructions` guide `opusgen diff`; docs/tables.md explains them.
format: 1
features:
  # Each arch has exactly one feature of each slot.
  - slot: fp8_flavour
    rows:
      fp8_ocp:  {about: fp8_t and bf8_t are OCP e4m3fn and e5m2}
      fp8_fnuz: {about: fp8_t and bf8_t are e4m3fnuz and e5m2fnuz}
  - slot: buffer_format
    rows:
      buffer_gfx9:    {about: buffer resource with numeric and data formats}
      buffer_gfx10:   {about: buffer resource with one format and a resource level}
      buffer_gfx11:   {about: buffer resource with one format and a bounds mode}
      buffer_gfx12:   {about: buffer resource with a stride scale}
      buffer_gfx1250: {about: buffer resource with a 57-bit base and a 45-bit size}
      buffer_unknown: {about: "no source gives the buffer resource, so making one is refused"}
  - slot: wait_encoding
    rows:
      wait_gfx9:    {about: s_waitcnt whose vmcnt counts loads and stores}
      wait_gfx10:   {about: s_waitcnt with a 6-bit lgkmcnt and a store counter}
      wait_gfx11:   {about: s_waitcnt with rearranged fields and a store counter}
      wait_gfx12:   {about: one wait instruction for each counter}
      wait_gfx1250: {about: "one wait instruction for each counter, with async and tensor counters"}
      wait_gfx13:   {about: "one wait instruction for each counter, with no BVH counter"}

  # Matrix cores
  - rows:
      mfma:            {about: MFMA in f32 and f16 and multi-block int8}
      mfma_bf16_short: {about: first-generation bf16 MFMA with half the K of f16}
      mfma_i8_short:   {about: first-generation int8 MFMA with the K of f16}
      mfma_bf16:       {about: bf16 MFMA with the K of f16}
      mfma_f64:        {about: f64 MFMA}
      mfma_i8:         {about: int8 MFMA with twice the K of f16}
      mfma_xf32:       {about: MFMA on fp32 cut to 10 mantissa bits}
      mfma_fp8:        {about: fp8 and bf8 MFMA}
      mfma_sparse:     {about: SMFMAC on a 2:4 sparse A}
      mfma_wide_k:     {about: MFMA and SMFMAC with doubled K}
      mfma_scale:      {about: f8f6f4 MFMA with block scales}
      mfma_cdna3_names: {about: MFMA mnemonics count their blocks and set off their input type}
      mfma_f64_half_rate: {about: f64 MFMA takes twice the cycles}
      mfma_exact_sums: {about: 16-bit MFMA sums a few products exactly and rounds once}
      mfma_pairwise_sums: {about: 16-bit MFMA adds products in pairs and rounds each sum}
      mfma_cut_sums:   {about: MFMA on narrow floats cuts each product below the largest}
      agprs:           {about: accumulation registers}
      unified_agprs:   {about: "accumulation and vector registers share one file, and MFMA writes either"}
      wmma_rdna3:      {about: 16x16x16 WMMA whose A and B repeat in every 16 lanes}
      wmma_rdna4:      {about: WMMA and SWMMAC on 128-bit operands}
      wmma_without_guide: {about: "its WMMA rows are another arch's, and no source gives their timing"}
      wmma_floor_sums: {about: WMMA and float dot products round each product down below the largest}
      wmma_wide_k:     {about: WMMA on 256-bit and 512-bit operands, brings: [swmmac_wide_k]}
      swmmac_wide_k:   {about: SWMMAC on 256-bit and 512-bit operands}
      wmma_scale:      {about: f8f6f4 WMMA with block scales}

  # Conversions and arithmetic
  - rows:
      cvt_fp8:        {about: converts between fp32 and fp8 or bf8}
      cvt_fp8_f16:    {about: converts between fp16 and fp8 or bf8}
      cvt_pk_bf16:    {about: packed rounding converts from fp32 to bf16 and fp16, instructions: [v_cvt_pk_bf16_f32, v_cvt_pk_f16_f32]}
      cvt_scale_pk:   {about: scaled converts of 2 fp8 or fp4 values or of 32 fp6 values}
      cvt_scale_pk8:  {about: scaled converts of 8 fp8 or fp4 values or of 16 fp6 values}
      bf16_default_always_rounds: {about: OPUS_FP32_to_BF16_DEFAULT has no effect, silent: true}
      alu16_zeroes_high: {about: 16-bit VOP1 and VOP2 results clear the upper half of their register}
      ieee_mode:      {about: MODE has the IEEE and DX10_CLAMP bits}
      dot2_flushes:   {about: two-element float dot products flush denormals, silent: true, instructions: [v_dot2*_f16, v_dot2*_bf16]}
      gpr_index_mode: {about: s_set_gpr_idx_on makes vector instructions index their registers}
      vector_skip:    {about: s_setvskip makes a wave skip its vector instructions}
      vgpr_banks:     {about: MODE chooses the bank of 256 VGPRs that each operand names}
      ashr_pk:        {about: shifts that saturate two integers into bytes}
      packed_fp32:    {about: add and multiply and FMA on fp32 pairs, instructions: [v_pk_*_f32, v_pk_fma_f32]}
      packed_bf16:    {about: add and multiply and FMA on bf16 pairs, instructions: [v_pk_*_bf16, v_pk_fma_bf16]}

  # Memory
  - rows:
      buffer_load_lds:      {about: buffer loads straight into LDS of up to 4 bytes a lane}
      buffer_load_lds_wide: {about: buffer loads straight into LDS of 12 and 16 bytes a lane}
      async_load_lds:       {about: asynchronous global loads into LDS at an address for each lane}
      tdm:                  {about: tensor DMA between global memory and LDS, instructions: [tensor_load_to_lds]}
      ds_read_tr:           {about: transposing LDS reads across a wave of 64}
      ds_load_tr:           {about: transposing LDS loads across a wave of 32}
      lds_split_phases:     {about: wide LDS reads serve lanes 0-3 together with 20-23}
      lds_wide_reads:       {about: LDS reads of 8 and 16 bytes see 64 banks and other accesses 32}
      lds_wide_access:      {about: every LDS access sees 64 banks}
      global_load_tr:       {about: transposing global loads}
      atomic_add_f32:       {about: buffer atomic add of fp32 that returns the old value}
      atomic_add_f16x2:     {about: buffer atomic add of an fp16 pair that returns the old value}
      atomic_add_bf16x2:    {about: buffer atomic add of a bf16 pair that returns the old value}
      global_add_bf16x2:    {about: global atomic add of a bf16 pair, instructions: [global_atomic_pk_add_bf16]}
      atomic_minmax_f32:    {about: buffer atomic minimum and maximum of fp32}
      signed_global_offset: {about: the 32-bit vector offset of a global access is signed, silent: true}
      cache_scope_bits:     {about: memory instructions carry a temporal hint and a scope, silent: true}
      cache_sc_bits:        {about: memory instructions carry sc0 and sc1 and nt, silent: true}

  # Lanes, waves and workgroups
  - rows:
      dpp_row_bcast:   {about: DPP broadcasts between rows and shifts across the wave}
      dpp_row_newbcast: {about: DPP broadcasts of one lane to its row}
      dpp_row_share:   {about: DPP row_share and row_xmask and DPP8}
      permlane16:      {about: v_permlane16 and v_permlanex16, instructions: [v_permlane16_b32, v_permlanex16_b32]}
      permlane16_var:  {about: v_permlane16_var and v_permlanex16_var}
      permlane64:      {about: v_permlane64, instructions: [v_permlane64_b32]}
      permlane16_swap: {about: v_permlane16_swap, instructions: [v_permlane16_swap_b32]}
      permlane32_swap: {about: v_permlane32_swap, instructions: [v_permlane32_swap_b32]}
      bpermute_halves: {about: in a wave of 64 ds_bpermute stays within each half, silent: true, instructions: [ds_bpermute_b32]}
      split_barrier:   {about: barriers signal and wait apart}
      named_barrier:   {about: named barriers for part of a workgroup, instructions: [s_barrier_join]}
      clusters:        {about: clusters of workgroups}
      sgpr_reuse_hazards: {about: an SGPR that a memory instruction reads cannot be overwritten at once}
      cmpx_permlane_hazard: {about: a permlane cannot be the next vector instruction after v_cmpx}
      trans_use_hazard: {about: the result of a transcendental cannot be used at once}
      packed_thread_ids: {about: the three thread ids arrive in one register}
      ids_in_ttmp:     {about: workgroup and wave ids arrive in trap registers}
      architected_scratch: {about: hardware sets up the scratch base}
