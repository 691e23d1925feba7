# Compile targets: each is its parent plus a difference. Sources: AMD's ISA guides and LLVM's AMDGPU usage notes.
# Products are from those notes, ROCm's "GPU hardware specifications" and the CDNA5 white paper.
#
#   since_clang      the oldest supported clang that knows the target
#   wave_sizes       the default comes first
#   lds_bytes        for one workgroup;  lds_banks: 4 bytes each
#   vgprs            the most that one wave can hold, accumulation registers included
#   simds            of a compute unit, or on RDNA of a pair: their count, and the waves and registers that HIP gives each
#   unknown          figures that no source gives: they are not inherited, and what needs one is refused
#   first_class      tested by running; not inherited
#   products         other names for --arch; not inherited
#   covers           the archs that run code built for a generic target; not inherited
format: 1
archs:
  gfx9-generic:
    covers: [gfx900, gfx902, gfx904, gfx906, gfx909, gfx90c]
    family: GCN5
    generation: 9
    since_clang: 19
    wave_sizes: [64]
    lds_bytes: 65536
    lds_banks: 32
    vgprs: 256
    simds: {count: 4, waves: 8, vgprs: 256, sgprs: 800}
    add: [fp8_ocp, buffer_gfx9, wait_gfx9, buffer_load_lds, dpp_row_bcast, alu16_zeroes_high, ieee_mode, gpr_index_mode,
          vector_skip, lds_split_phases]
  gfx900: {extends: gfx9-generic, products: [MI25, RX Vega 56, RX Vega 64]}
  gfx902: {extends: gfx9-generic}
  gfx904: {extends: gfx9-generic}
  gfx906: {extends: gfx9-generic, products: [MI50, MI60]}
  gfx909: {extends: gfx9-generic}
  gfx90c: {extends: gfx9-generic}

  gfx908:
    extends: gfx906
    products: [MI100]
    family: CDNA1
    first_class: true
    vgprs: 512
    add: [mfma, mfma_bf16_short, mfma_i8_short, agprs, mfma_exact_sums]
  gfx90a:
    extends: gfx908
    products: [MI210, MI250, MI250X]
    family: CDNA2
    first_class: true
    simds: {count: 4, waves: 8, vgprs: 512, sgprs: 800}
    add: [mfma_bf16, mfma_f64, unified_agprs, packed_fp32, atomic_add_f32, atomic_add_f16x2, packed_thread_ids,
          dpp_row_newbcast, dot2_flushes, mfma_pairwise_sums]
    remove: [mfma_exact_sums]
  gfx9-4-generic:
    extends: gfx90a
    covers: [gfx942, gfx950]
    family: CDNA3
    since_clang: 20
    add: [mfma_i8, mfma_sparse, mfma_cdna3_names, cache_sc_bits, architected_scratch, global_add_bf16x2]
    remove: [mfma_bf16_short, mfma_i8_short, mfma_pairwise_sums]
  gfx942:
    extends: gfx9-4-generic
    products: [MI300A, MI300X, MI308X, MI325X]
    first_class: true
    since_clang: 19
    add: [fp8_fnuz, cvt_fp8, mfma_fp8, mfma_xf32, mfma_cut_sums]
    remove: [fp8_ocp]
  gfx950:
    extends: gfx942
    products: [MI350X, MI355X]
    family: CDNA4
    first_class: true
    since_clang: 20
    lds_bytes: 163840
    lds_banks: 64
    add: [fp8_ocp, mfma_wide_k, mfma_scale, mfma_f64_half_rate, cvt_pk_bf16, cvt_scale_pk, bf16_default_always_rounds,
          buffer_load_lds_wide, ds_read_tr, ashr_pk, atomic_add_bf16x2, permlane16_swap, permlane32_swap,
          lds_wide_reads]
    remove: [fp8_fnuz, mfma_xf32, mfma_cut_sums]

  gfx10-3-generic:
    covers: [gfx1030, gfx1031, gfx1032, gfx1033, gfx1034, gfx1035, gfx1036]
    family: RDNA2
    generation: 10
    since_clang: 19
    wave_sizes: [32, 64]
    lds_bytes: 65536
    lds_banks: 64
    vgprs: 256
    simds: {count: 4, waves: 16, vgprs: 1024}
    add: [fp8_ocp, buffer_gfx10, wait_gfx10, atomic_minmax_f32, dpp_row_share, permlane16, bpermute_halves, ieee_mode,
          lds_split_phases]
  gfx1030: {extends: gfx10-3-generic, products: [RX 6800, RX 6800 XT, RX 6900 XT, RX 6950 XT, PRO W6800, PRO V620]}
  gfx1031: {extends: gfx10-3-generic, products: [RX 6700, RX 6700 XT, RX 6750 XT]}
  gfx1032: {extends: gfx10-3-generic, products: [RX 6600, RX 6600 XT, RX 6650 XT, PRO W6600]}
  gfx1033: {extends: gfx10-3-generic}
  gfx1034: {extends: gfx10-3-generic}
  gfx1035: {extends: gfx10-3-generic}
  gfx1036: {extends: gfx10-3-generic}

  # The RDNA1 guide agrees with RDNA2's in all that the tables state. The hazards are from LLVM.
  gfx10-1-generic:
    extends: gfx10-3-generic
    covers: [gfx1010, gfx1011, gfx1012, gfx1013]
    family: RDNA1
    simds: {count: 4, waves: 20, vgprs: 1024}
    add: [sgpr_reuse_hazards, cmpx_permlane_hazard]
    remove: [lds_split_phases]
  gfx1010: {extends: gfx10-1-generic, products: [RX 5700, RX 5700 XT]}
  gfx1011: {extends: gfx10-1-generic, products: [PRO V520]}
  gfx1012: {extends: gfx10-1-generic, products: [RX 5500, RX 5500 XT, PRO W5500]}
  gfx1013: {extends: gfx10-1-generic}

  gfx11-generic:
    extends: gfx10-3-generic
    covers: [gfx1100, gfx1101, gfx1102, gfx1103, gfx1150, gfx1151, gfx1152, gfx1153, gfx1154]
    family: RDNA3
    generation: 11
    add: [buffer_gfx11, wait_gfx11, wmma_rdna3, atomic_add_f32, permlane64, packed_thread_ids, architected_scratch,
          cmpx_permlane_hazard, trans_use_hazard]
    remove: [buffer_gfx10, wait_gfx10]
  gfx1100:
    extends: gfx11-generic
    products: [RX 7900 XTX, RX 7900 XT, RX 7900 GRE, PRO W7900, PRO W7900 Dual Slot, PRO W7800, PRO W7800 48GB]
    first_class: true
    simds: {count: 4, waves: 16, vgprs: 1536}
  gfx1101:
    extends: gfx11-generic
    products: [RX 7800 XT, RX 7700 XT, RX 7700, PRO W7700, PRO V710]
    simds: {count: 4, waves: 16, vgprs: 1536}
  gfx1102: {extends: gfx11-generic, products: [RX 7600, RX 7600 XT]}
  gfx1103: {extends: gfx11-generic, products: [780M]}
  gfx1150: {extends: gfx11-generic, family: RDNA3.5, remove: [trans_use_hazard], products: [890M]}
  gfx1151: {extends: gfx1150, products: [8060S], simds: {count: 4, waves: 16, vgprs: 1536}}
  gfx1152: {extends: gfx1150, products: [860M]}
  gfx1153: {extends: gfx1150, since_clang: 20}
  gfx1154: {extends: gfx1150, since_clang: 23}

  # No guide yet. LLVM 23 has these as gfx11 with the differences below, and gives them RDNA4's WMMA builtins.
  gfx11-7-generic:
    extends: gfx11-generic
    covers: [gfx1170, gfx1171, gfx1172]
    family: GFX11.7
    since_clang: 23
    lds_banks: 32
    simds: {count: 4, waves: 16, vgprs: 1024}
    add: [wmma_rdna4, wmma_without_guide, cvt_fp8]
    remove: [wmma_rdna3, ieee_mode, lds_split_phases, trans_use_hazard]
  gfx1170: {extends: gfx11-7-generic}
  gfx1171: {extends: gfx11-7-generic}
  gfx1172: {extends: gfx11-7-generic}

  gfx12-generic:
    extends: gfx11-generic
    covers: [gfx1200, gfx1201]
    family: RDNA4
    generation: 12
    simds: {count: 4, waves: 16, vgprs: 1536}
    add: [buffer_gfx12, wait_gfx12, wmma_rdna4, cvt_fp8, global_load_tr, atomic_add_f16x2, atomic_add_bf16x2,
          global_add_bf16x2, cache_scope_bits, permlane16_var, split_barrier, ids_in_ttmp, wmma_floor_sums]
    remove: [buffer_gfx11, wait_gfx11, wmma_rdna3, bpermute_halves, ieee_mode, lds_split_phases, trans_use_hazard]
  gfx1200: {extends: gfx12-generic, add: [bf16_default_always_rounds], products: [RX 9060, RX 9060 XT]}
  gfx1201: {extends: gfx1200, first_class: true, products: [RX 9070, RX 9070 XT, RX 9070 GRE, AI PRO R9700]}

  gfx1250:
    extends: gfx1201
    products: [MI455X]
    family: CDNA5
    first_class: true
    since_clang: 22
    wave_sizes: [32]
    lds_bytes: 327680
    vgprs: 1024
    simds: {count: 4, waves: 16, vgprs: 1024}
    add: [buffer_gfx1250, wait_gfx1250, wmma_wide_k, wmma_scale, cvt_fp8_f16, cvt_pk_bf16, cvt_scale_pk8,
          packed_fp32, packed_bf16, async_load_lds, tdm, ds_load_tr, permlane16_swap, named_barrier, clusters,
          signed_global_offset, ashr_pk, vgpr_banks, lds_wide_access]
    remove: [buffer_gfx12, wait_gfx12, wmma_rdna4, permlane64, wmma_floor_sums]
  gfx1251: {extends: gfx1250}
  gfx12-5-generic: {extends: gfx1250, covers: [gfx1250, gfx1251], since_clang: 23, remove: [swmmac_wide_k]}

  # No guide yet, so this inherits nothing and has only what LLVM 23 builds for it. Later LLVMs revise its register
  # file, and allow more LDS. Nothing gives its buffer resource, its fp8 flavour or the lanes of its transposing loads.
  gfx13-generic:
    covers: [gfx1310]
    family: GFX13
    generation: 13
    since_clang: 23
    wave_sizes: [32]
    lds_bytes: 65536
    vgprs: 256
    unknown: [lds_banks, simds]
    add: [fp8_ocp, buffer_unknown, wait_gfx13, cvt_pk_bf16, ashr_pk, packed_bf16, atomic_add_f32, atomic_add_f16x2,
          atomic_add_bf16x2, global_add_bf16x2, atomic_minmax_f32, signed_global_offset, cache_scope_bits,
          dpp_row_share, permlane16, permlane16_var, permlane16_swap, split_barrier, named_barrier, clusters,
          packed_thread_ids, ids_in_ttmp, architected_scratch]
  gfx1310: {extends: gfx13-generic}
