# How matrix instructions and dot products round their sums. docs/tables-matrix.md explains the methods.
#
# Sources: MMA-Sim (microsoft/MMA-Sim) for CDNA1 to CDNA3, and AMD's emulator, rocjitsu, for CDNA3, RDNA3 and RDNA4.
# A rule is `measured` if it has reproduced values captured on a chip, and `assumed` if it only follows a source's model.
format: 1
roundings:
  fma_chain: {method: fma, step: 1, evidence: assumed}

  exact_2: {needs: [mfma_exact_sums], method: exact, step: 2, evidence: assumed}
  exact_4: {needs: [mfma_exact_sums], method: exact, step: 4, evidence: assumed}

  pairwise_2: {needs: [mfma_pairwise_sums], method: pairwise, step: 2, evidence: assumed}
  pairwise_4: {needs: [mfma_pairwise_sums], method: pairwise, step: 4, evidence: assumed}

  cut_4:  {needs: [mfma_cut_sums], method: cut, step: 4,             evidence: assumed}
  cut_8:  {needs: [mfma_cut_sums], method: cut, step: 8,             evidence: measured}
  cut_16: {needs: [mfma_cut_sums], method: cut, step: 16, groups: 2, evidence: assumed}

  complement_2: {needs: [wmma_rdna3], method: complement, step: 2, evidence: measured, dots: [v_dot2*f16]}
  clamp_2:      {needs: [wmma_rdna3], method: clamp,      step: 2, evidence: measured}
  clamp_4:      {needs: [wmma_rdna3], method: clamp,      step: 4, evidence: measured}

  floor_4:       {needs: [wmma_floor_sums], method: floor, step: 4, groups: 2, evidence: measured, dots: [v_dot2*f16]}
  floor_4_dense: {needs: [wmma_floor_sums], method: floor, step: 4, groups: 2, evidence: measured, swapped_k: {32: [2, 3]}}
  floor_8:       {needs: [wmma_floor_sums], method: floor, step: 8, groups: 2, evidence: measured, dots: [v_dot4_f32_*]}
  clamp_8:       {needs: [wmma_floor_sums], method: clamp, step: 8,            evidence: measured}
  clamp_16:      {needs: [wmma_floor_sums], method: clamp, step: 16,           evidence: measured}
