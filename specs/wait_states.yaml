# The wait states that hardware leaves to software. docs/wait-states.md explains the columns.
# Sources: the ISA guides' tables of required wait states, and LLVM's GCNHazardRecognizer. Where they differ, the
# smaller figure stands, so that neither clang's code nor code written from a guide is reported.
format: 1

instruction_classes:
  valu:        {instructions: [v_*]}
  plain_valu:  {instructions: [v_*], but: [v_mfma_*, v_smfmac_*, v_wmma_*, v_swmmac_*]}
  simple_valu: {instructions: [v_*], but: [v_mfma_*, v_smfmac_*, v_dot*]}
  single_valu: {instructions: [v_*], but: [v_wmma_*, v_swmmac_*, v_dual_*]}
  real_valu:   {instructions: [v_*], but: [v_nop]}
  trans:       {instructions: [v_exp_*, v_log_*, v_rcp_*, v_rsq_*, v_sqrt_*, v_sin_*, v_cos_*, v_tanh_*, v_s_*]}
  non_trans:   {instructions: [v_*], but: [v_exp_*, v_log_*, v_rcp_*, v_rsq_*, v_sqrt_*, v_sin_*, v_cos_*, v_tanh_*, v_s_*]}
  single_non_trans:
    instructions: [v_*]
    but: [v_exp_*, v_log_*, v_rcp_*, v_rsq_*, v_sqrt_*, v_sin_*, v_cos_*, v_tanh_*, v_s_*, v_dual_*]
  dpp:         {instructions: [v_* dpp]}
  dot:         {instructions: [v_dot*]}
  cmpx:        {instructions: [v_cmpx_*]}
  div_fmas:    {instructions: [v_div_fmas_*]}
  fma_f64:     {instructions: [v_fma_f64, v_fmac_f64]}
  readlane:    {instructions: [v_readlane_b32, v_readfirstlane_b32]}
  writelane:   {instructions: [v_writelane_b32]}
  permlane:    {instructions: [v_permlane*]}
  # These move their result to another part of the register. The last bit of op_sel is the result's.
  shifted_result:
    instructions: ["v_* dst_sel:BYTE_*", "v_* dst_sel:WORD_*", "v_* op_sel:*,1"]
    but: [v_pk_*, v_fma_mix*, v_mad_mix*, v_dot*, v_mfma_*, v_cmp*]
  byte_result: {instructions: ["v_cvt_*sr_*8_* op_sel:*,*,1,0", "v_cvt_*pk_fp4_* op_sel:*,*,1,0"]}
  narrowing:   {instructions: [v_cvt_*_fp4_*, v_cvt_*_fp8_*, v_cvt_*_bf8_*]}  # they keep the rest of their register

  acc_read:    {instructions: [v_accvgpr_read_b32]}
  acc_write:   {instructions: [v_accvgpr_write_b32]}
  mfma:        {instructions: [v_mfma_*, v_smfmac_*]}
  non_dgemm:   {instructions: [v_mfma_*], but: [v_mfma_f64_*]}
  xdl:         {instructions: [v_mfma_*, v_smfmac_*], but: [v_mfma_f64_*, v_mfma_*_f32]}
  sgemm:       {instructions: [v_mfma_*_f32]}
  dgemm:       {instructions: [v_mfma_f64_*]}
  dgemm4:      {instructions: [v_mfma_f64_4x4x4*]}
  dgemm16:     {instructions: [v_mfma_f64_16x16x4*]}

  wmma:        {instructions: [v_wmma_*, v_swmmac_*]}
  xdl_wmma:    {instructions: [v_wmma_*, v_swmmac_*], but: [v_wmma_*x4_f32, v_wmma_*x4_f64]}
  short_wmma:
    instructions: [v_wmma_*x64_fp8_*, v_wmma_*x64_bf8_*, "v_wmma_*_f8f6f4 matrix_a_fmt:*FP4 matrix_b_fmt:*FP4"]
  float_wmma:
    instructions: [v_wmma_*f16, v_wmma_*x128_*]
    but: ["v_wmma_*_f8f6f4 matrix_a_fmt:*FP4 matrix_b_fmt:*FP4"]
  int_wmma:     {instructions: [v_wmma_i32_*]}
  float_swmmac: {instructions: [v_swmmac_*], but: [v_swmmac_i32_*]}
  int_swmmac:   {instructions: [v_swmmac_i32_*]}

  vmem:        {instructions: [buffer_*, tbuffer_*, global_*, flat_*, scratch_*, image_*]}
  lds:         {instructions: [ds_*]}
  # Clang also pads a buffer load into LDS, which neither the guides nor AMD's own kernels do.
  m0_user:     {instructions: [s_sendmsg*, s_ttracedata, s_movrel*, ds_*_addtid_*, ds_gws_*, "* gds", buffer_store_lds_*, "*_load_lds_*", global_* lds, scratch_* lds]}
  lds_copy:    {instructions: [tensor_*, "*_async_to_lds_*", "*_async_from_lds_*"]}
  smem:        {instructions: [s_load_*, s_buffer_load_*]}
  salu:        {instructions: [s_*], but: [s_load_*, s_buffer_*, s_store_*, s_atomic_*, s_scratch_*]}
  scalar_op:   {instructions: [s_*], but: [s_load_*, s_buffer_*, s_nop, s_wait*, s_*branch*, s_clause, s_barrier, s_sleep]}
  setreg:      {instructions: [s_setreg_*]}
  getreg:      {instructions: [s_getreg_*]}
  setvskip:    {instructions: [s_setvskip]}
  nop:         {instructions: [s_nop]}
  waitcnt:     {instructions: [s_waitcnt, s_waitcnt_lgkmcnt]}
  wait_va_vdst: {instructions: [s_waitcnt_depctr], zero_bits: 15..12}
  wait_vm_vsrc: {instructions: [s_waitcnt_depctr], zero_bits: 4..2}

wait_states:
  # GCN5 and CDNA1 to CDNA4: section 4.5 of each guide.
  - needs: [wait_gfx9]
    rows:
      setreg_to_getreg:   {first: setreg writes hwreg,    then: getreg/setreg uses hwreg,      waits: 2}
      setvskip_to_getreg: {first: setvskip writes hwreg,  then: getreg reads hwreg,            waits: 2}
      vskip_to_vector:    {first: setreg writes vskip,    then: valu/vmem/lds,                 waits: 2}
      mask_to_zero_flag:  {first: valu writes vcc/exec,   then: valu reads zero_flag,          waits: 5}
      sgpr_to_lane:       {first: valu writes sgpr,       then: readlane/writelane reads lane, waits: 4}
      vcc_to_div_fmas:    {first: valu writes vcc,        then: div_fmas,                      waits: 4}
      store_data_reused:  {first: vmem reads wide_data,   then: valu writes vgpr,              waits: 1}
      sgpr_to_vmem:       {first: valu writes sgpr,       then: vmem reads sgpr,               waits: 5}
      m0_to_user:         {first: salu writes m0,         then: m0_user,                       waits: 1}
      vgpr_to_dpp:        {first: valu writes vgpr,       then: dpp reads vgpr,                waits: 2}
      exec_to_dpp:        {first: valu writes exec,       then: dpp,                           waits: 5}

  # CDNA1, section 7.2. The last row is LLVM's.
  - needs: [agprs]
    unless: [unified_agprs]
    rows:
      cdna1_vgpr_to_mfma:   {first: plain_valu writes arch_vgpr, then: mfma/acc_write reads vgpr, waits: 2}
      cdna1_exec_to_mfma:   {first: valu writes exec,      then: mfma/acc_write,        waits: 4}
      cdna1_mfma_to_c:      {first: mfma writes vgpr,      then: mfma reads c,          waits: 2, when: other_registers}
      cdna1_mfma_to_ab:     {first: mfma writes vgpr,      then: mfma reads ab,         waits: 4}
      cdna1_mfma_to_read:   {first: mfma writes vgpr,      then: acc_read reads agpr,   by_passes: {2: 4, 8: 10, 16: 18}}
      cdna1_mfma_to_write:  {first: mfma writes vgpr,      then: acc_write writes agpr, by_passes: {2: 1, 8: 7, 16: 15}}
      cdna1_c_reused:       {first: mfma reads c,          then: acc_write writes agpr, by_passes: {8: 5, 16: 13}}
      cdna1_write_to_c:     {first: acc_write writes agpr, then: mfma reads c,          waits: 1}
      cdna1_write_to_ab:    {first: acc_write writes agpr, then: mfma reads ab,         waits: 3}
      cdna1_write_to_read:  {first: acc_write writes agpr, then: acc_read reads agpr,   waits: 3}
      cdna1_read_to_memory: {first: acc_read writes vgpr,  then: vmem/lds reads vgpr,   waits: 2}

  # CDNA2 and later, "Dependency Resolution" in the chapter on matrix instructions. The last row is LLVM's.
  - needs: [unified_agprs]
    rows:
      vgpr_to_mfma:      {first: simple_valu writes vgpr, then: mfma reads vgpr,          waits: 2}
      exec_to_mfma:      {first: valu writes exec,        then: mfma,                     waits: 4}
      dot_to_same_dot:   {first: dot writes vgpr,         then: dot reads ab,             waits: 3, when: same_opcode}
      dot_to_valu:       {first: dot writes vgpr,         then: plain_valu uses vgpr,     waits: 3, when: other_opcode}
      dot_to_memory:     {first: dot writes vgpr,         then: vmem/lds reads vgpr,      waits: 3}
      dgemm4_to_c:       {first: dgemm4 writes vgpr,      then: dgemm/sgemm reads c,      waits: 4}
      dgemm4_to_ab:      {first: dgemm4 writes vgpr,      then: mfma reads ab/scale,      waits: 6}
      dgemm4_to_valu:    {first: dgemm4 writes vgpr,      then: plain_valu uses vgpr,     waits: 6}
      dgemm4_to_memory:  {first: dgemm4 writes vgpr,      then: vmem/lds reads vgpr,      waits: 9}
      dgemm16_to_c:      {first: dgemm16 writes vgpr,     then: dgemm/sgemm reads c,      waits: 9, when: other_registers}
      dgemm16_to_ab:     {first: dgemm16 writes vgpr,     then: mfma reads ab/scale,      waits: 11}
      dgemm16_to_read:   {first: dgemm16 writes vgpr,     then: plain_valu reads vgpr,    waits: 11}
      dgemm16_to_write:  {first: dgemm16 writes vgpr,     then: plain_valu writes vgpr,   waits: 11}
      dgemm16_to_memory: {first: dgemm16 writes vgpr,     then: vmem/lds reads vgpr,      waits: 18}
      dgemm_to_fma:      {first: dgemm,                   then: fma_f64,                  waits: 2}

  - needs: [unified_agprs]
    unless: [mfma_cdna3_names]
    rows:
      cdna2_mfma_to_c:       {first: non_dgemm writes vgpr, then: non_dgemm reads c,      by_passes: {2: 2, 8: 8, 16: 16}, when: other_registers}
      cdna2_mfma_to_dgemm_c: {first: non_dgemm writes vgpr, then: dgemm reads c,          by_passes: {2: 3, 8: 9, 16: 17}, when: other_registers}
      cdna2_mfma_to_ab:      {first: non_dgemm writes vgpr, then: mfma reads ab,          by_passes: {2: 5, 8: 11, 16: 19}}
      cdna2_mfma_to_valu:    {first: non_dgemm writes vgpr, then: plain_valu uses vgpr,   by_passes: {2: 5, 8: 11, 16: 19}}
      cdna2_mfma_to_memory:  {first: non_dgemm writes vgpr, then: vmem/lds reads vgpr,    by_passes: {2: 5, 8: 11, 16: 19}}
      cdna2_c_reused:        {first: non_dgemm reads c,     then: plain_valu writes vgpr, by_passes: {2: 1, 8: 7, 16: 15}}

  # CDNA3 and CDNA4, sections 4.5 and 7.5. The guides let a carry-in follow its write at once, though clang pads it.
  - needs: [mfma_cdna3_names]
    rows:
      cdna3_store_data_reused: {first: vmem reads wide_data,       then: valu writes vgpr,     waits: 2}
      sgpr_to_constant:        {first: valu writes sgpr/exec,      then: valu reads constant,  waits: 2}
      exec_to_lane_access:     {first: valu writes exec,           then: readlane/writelane,   waits: 4}
      vgpr_to_readlane:        {first: valu writes vgpr,           then: readlane reads vgpr,  waits: 1}
      shifted_to_valu:         {first: shifted_result writes vgpr, then: valu reads vgpr,      waits: 1}
      trans_to_valu:           {first: trans writes vgpr,          then: non_trans reads vgpr, waits: 1}

      two_pass_chain:   {first: xdl/sgemm writes vgpr, then: mfma reads c,           by_passes: {2: 2}, when: same_registers}
      xdl_to_c:         {first: xdl writes vgpr,       then: xdl reads c,            by_passes: {2: 3, 4: 5, 8: 9, 16: 17}, when: other_registers}
      xdl_to_gemm_c:    {first: xdl writes vgpr,       then: sgemm/dgemm reads c,    by_passes: {2: 3, 4: 5, 8: 9, 16: 17}, when: other_registers}
      xdl_to_ab:        {first: xdl writes vgpr,       then: mfma reads ab/scale,    by_passes: {2: 5, 4: 7, 8: 11, 16: 19}}
      xdl_to_valu:      {first: xdl writes vgpr,       then: plain_valu uses vgpr,   by_passes: {2: 5, 4: 7, 8: 11, 16: 19}}
      xdl_to_memory:    {first: xdl writes vgpr,       then: vmem/lds reads vgpr,    by_passes: {2: 5, 4: 7, 8: 11, 16: 19}}
      xdl_c_reused:     {first: xdl reads c,           then: plain_valu writes vgpr, by_passes: {2: 1, 4: 3, 8: 7, 16: 15}}
      sgemm_to_c:       {first: sgemm writes vgpr,     then: sgemm/dgemm reads c,    by_passes: {2: 2, 4: 4, 8: 8, 16: 16}, when: other_registers}
      sgemm_to_ab:      {first: sgemm writes vgpr,     then: mfma reads ab/scale,    by_passes: {2: 4, 4: 6, 8: 10, 16: 18}}
      sgemm_to_valu:    {first: sgemm writes vgpr,     then: plain_valu uses vgpr,   by_passes: {2: 4, 4: 6, 8: 10, 16: 18}}
      sgemm_to_memory:  {first: sgemm writes vgpr,     then: vmem/lds reads vgpr,    by_passes: {2: 4, 4: 6, 8: 10, 16: 18}}

  # CDNA4, sections 4.5 and 7.6.
  - needs: [mfma_wide_k]
    rows:
      cdna4_xdl_to_c:      {first: xdl writes vgpr, then: xdl reads c,          by_passes: {2: 4, 4: 6, 8: 10, 16: 18}, when: other_registers}
      cdna4_xdl_to_gemm_c: {first: xdl writes vgpr, then: sgemm/dgemm reads c,  by_passes: {2: 3, 4: 6, 8: 10, 16: 18}, when: other_registers}
      cdna4_xdl_to_ab:     {first: xdl writes vgpr, then: mfma reads ab/scale,  by_passes: {2: 5, 4: 8, 8: 12, 16: 20}}
      cdna4_xdl_to_valu:   {first: xdl writes vgpr, then: plain_valu uses vgpr, by_passes: {2: 5, 4: 8, 8: 12, 16: 20}}
      cdna4_xdl_to_memory: {first: xdl writes vgpr, then: vmem/lds reads vgpr,  by_passes: {2: 5, 4: 8, 8: 12, 16: 20}}
  - needs: [mfma_f64_half_rate]
    rows:
      cdna4_dgemm16_to_c:    {first: dgemm16 writes vgpr, then: dgemm/sgemm reads c,   waits: 17, when: other_registers}
      cdna4_dgemm16_to_ab:   {first: dgemm16 writes vgpr, then: mfma reads ab/scale,   waits: 19}
      cdna4_dgemm16_to_read: {first: dgemm16 writes vgpr, then: plain_valu reads vgpr, waits: 19}
  - needs: [wait_gfx9, permlane16_swap]
    rows:
      cmpx_to_swap: {first: cmpx,             then: permlane,            waits: 4}
      vgpr_to_swap: {first: valu writes vgpr, then: permlane reads vgpr, waits: 2}
  - needs: [cvt_scale_pk]
    rows:
      byte_to_valu:      {first: byte_result writes vgpr,                then: valu reads vgpr,       waits: 1}
      part_to_next_part: {first: shifted_result/byte_result writes vgpr, then: narrowing writes vgpr, waits: 1}

  # RDNA1, from LLVM.
  - needs: [sgpr_reuse_hazards]
    rows:
      vmem_sgpr_reused: {first: vmem/lds reads sgpr/m0, then: salu/smem writes sgpr/m0, waits: 1, counts: {valu: 1}, until: [waitcnt, wait_vm_vsrc]}
      smem_sgpr_reused: {first: smem reads sgpr, then: valu writes sgpr, waits: 1, counts: {scalar_op: 1}, until: [waitcnt], cure: "s_mov_b32 null, 0"}

  # RDNA1, RDNA3, RDNA4 and CDNA5, from LLVM. The hardware drops a v_nop here.
  - needs: [cmpx_permlane_hazard]
    rows:
      cmpx_to_permlane: {first: cmpx, then: permlane, waits: 1, counts: {real_valu: 1}, cure: a v_mov_b32 of a register to itself}

  # RDNA3, from LLVM.
  - needs: [trans_use_hazard]
    rows:
      rdna3_trans_to_valu: {first: trans writes vgpr, then: valu reads vgpr, waits: 6, counts: {valu: 1, trans: 3}, until: [vmem, lds, wait_va_vdst], cure: s_waitcnt_depctr 0xfff}

  # The guides of RDNA3 (7.9) and of RDNA4 and CDNA5 (7.12.1).
  - counts: {valu: 1, lds_copy: 1}
    rows:
      rdna3_wmma_to_ab: {first: wmma writes vgpr, then: wmma reads ab, waits: 1, needs: [wmma_rdna3]}
      rdna4_wmma_to_ab: {first: wmma writes vgpr, then: wmma reads ab, waits: 1, needs: [wmma_rdna4], unless: [wmma_without_guide]}
      cdna5_wmma_to_ab: {first: wmma writes vgpr, then: wmma reads ab, waits: 1, needs: [wmma_wide_k]}

  # CDNA5 runs other instructions beside a WMMA, until the next WMMA. The figures are LLVM 23's: clang 22 leaves more.
  # Clang 22 leaves nothing before a dual instruction's write, so those are not held to the rules. It also takes a copy
  # to LDS for a vector instruction.
  - needs: [wmma_wide_k]
    counts: {valu: 1, lds_copy: 1}
    until: [xdl_wmma]
    rows:
      short_wmma_to_ab:    {first: short_wmma writes vgpr,            then: xdl_wmma reads ab,       waits: 2}
      short_wmma_to_read:  {first: short_wmma writes vgpr,            then: plain_valu reads vgpr,   waits: 1}
      short_wmma_to_write: {first: short_wmma writes vgpr,            then: single_valu writes vgpr, waits: 1}
      short_wmma_reused:   {first: short_wmma reads ab,               then: single_valu writes vgpr, waits: 1}
      swmmac_to_ab:        {first: float_swmmac writes vgpr,          then: xdl_wmma reads ab,       waits: 3}
      swmmac_to_read:      {first: float_swmmac writes vgpr,          then: plain_valu reads vgpr,   waits: 2}
      swmmac_to_write:     {first: float_swmmac writes vgpr,          then: single_valu writes vgpr, waits: 2}
      swmmac_reused:       {first: float_swmmac reads ab,             then: single_valu writes vgpr, waits: 2}
      wmma_to_ab:          {first: float_wmma/int_swmmac writes vgpr, then: xdl_wmma reads ab,       waits: 5}
      wmma_to_read:        {first: float_wmma/int_swmmac writes vgpr, then: plain_valu reads vgpr,   waits: 4}
      wmma_to_write:       {first: float_wmma/int_swmmac writes vgpr, then: single_valu writes vgpr, waits: 4}
      wmma_reused:         {first: float_wmma/int_swmmac reads ab,    then: single_valu writes vgpr, waits: 4}
      int_wmma_to_ab:      {first: int_wmma writes vgpr,              then: xdl_wmma reads ab,       waits: 9}
      int_wmma_to_read:    {first: int_wmma writes vgpr,              then: plain_valu reads vgpr,   waits: 8}
      int_wmma_to_write:   {first: int_wmma writes vgpr,              then: single_valu writes vgpr, waits: 8}
      int_wmma_reused:     {first: int_wmma reads ab,                 then: single_valu writes vgpr, waits: 8}

  # CDNA5, section 5.7.2. Its rule for s_set_vgpr_msb after s_setreg has no row, since clang 22 breaks it.
  - needs: [wait_gfx1250]
    counts: {valu: 1, nop: 1, lds_copy: 1}
    rows:
      cdna5_trans_to_valu: {first: trans writes vgpr/sgpr, then: non_trans reads vgpr/sgpr,    waits: 1}
      cdna5_trans_reused:  {first: trans reads vgpr,       then: single_non_trans writes vgpr, waits: 1}
