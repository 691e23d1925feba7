# How LDS serves a wave. An access goes in phases; two lanes of a phase conflict if they want different words of a bank.
# Where several rows fit an instruction, the last holds. docs/tables.md explains the columns.
format: 1
lds_phases:
  # As many neighbours as fill 32 banks. RDNA has 64, but in two sets, of which a wave uses one (RDNA3 guide, 12.1).
  # Composable Kernel's documentation gives the same for ds_write_b128.
  - banks: 32
    evidence: assumed
    rows:
      any_b32:  {bytes: [1, 2, 4], phase: 0-31}
      any_b64:  {bytes: [8],       phase: 0-15}
      any_b128: {bytes: [12, 16],  phase: 0-7}

  # Composable Kernel's documentation, for CDNA3. Triton takes the same for RDNA2 and RDNA3.
  - needs: [lds_split_phases]
    banks: 32
    evidence: assumed
    rows:
      split_read_b128: {bytes: [12, 16], instructions: [ds_read_*, ds_load_*], phase: 0-3 20-23}

  # Each pair of lanes, by the profiler's count of conflicts on gfx950 (HipKittens, analysis/paper_experiments/phases).
  - needs: [lds_wide_reads]
    evidence: measured
    rows:
      wide_read_b64:    {bytes: [8],  instructions: [ds_read_b64],  banks: 64, phase: 0-31}
      wide_read_b128:   {bytes: [16], instructions: [ds_read_b128], banks: 64, phase: 0-3 12-15 20-27}
      narrow_read_b96:  {bytes: [12], instructions: [ds_read_b96],  banks: 32, phase: 0-3 20-23}
      narrow_write_b64: {bytes: [8],  instructions: [ds_write_b64], banks: 32, phase: 0-15}

  - needs: [lds_wide_reads]
    evidence: assumed
    rows:
      wide_read_tr_b64: {bytes: [8], instructions: [ds_read_b64_tr_*], banks: 64, phase: 0-31}

  # The CDNA5 guide has 64 banks in one set, and gives no phases.
  - needs: [lds_wide_access]
    banks: 64
    evidence: assumed
    rows:
      wide_b64:  {bytes: [1, 2, 4, 8], phase: 0-31}
      wide_b128: {bytes: [12, 16],     phase: 0-15}
