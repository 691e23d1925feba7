# How lanes of a wave reach each other. Source: "Data Parallel Processing" and the permutes in AMD's ISA guides.
format: 1

# Values of the DPP control operand. A control that takes an amount is `base` plus one of `amounts`.
dpp_controls:
  - rows:
      quad_perm:       {base: 0x000, amounts: [0, 255]}
      row_shl:         {base: 0x100, amounts: [1, 15]}
      row_shr:         {base: 0x110, amounts: [1, 15]}
      row_ror:         {base: 0x120, amounts: [1, 15]}
      row_mirror:      {base: 0x140}
      row_half_mirror: {base: 0x141}
  - needs: [dpp_row_bcast]
    rows:
      wave_shl1:   {base: 0x130}
      wave_rol1:   {base: 0x134}
      wave_shr1:   {base: 0x138}
      wave_ror1:   {base: 0x13c}
      row_bcast15: {base: 0x142}
      row_bcast31: {base: 0x143}
  - needs: [dpp_row_newbcast]
    rows:
      row_newbcast: {base: 0x150, amounts: [0, 15]}
  - needs: [dpp_row_share]
    rows:
      row_share: {base: 0x150, amounts: [0, 15]}
      row_xmask: {base: 0x160, amounts: [0, 15]}

# Ways to move a register between lanes, cheapest first. wave.hpp takes the first that the arch has and that serves
# the pattern, and ds_bpermute if none does. Each range is [lowest, highest].
#
#   xor_masks          every lane reads lane ^ mask
#   broadcast_widths   every lane reads one fixed lane of its group of this width
#   shift_widths       every lane reads a fixed distance up or down within its group of this width
#   step_widths        the same, for a distance of one
lane_exchanges:
  quad_perm:       {xor_masks: [1, 3], broadcast_widths: [2, 4], shift_widths: [2, 4]}
  row_xmask:       {needs: [dpp_row_share], xor_masks: [4, 15]}
  row_share:       {needs: [dpp_row_share], broadcast_widths: [16, 16]}
  row_newbcast:    {needs: [dpp_row_newbcast], broadcast_widths: [16, 16]}
  row_half_mirror: {xor_masks: [7, 7]}
  row_ror:         {xor_masks: [8, 8]}
  row_mirror:      {xor_masks: [15, 15]}
  row_shift:       {xor_masks: [4, 4], shift_widths: [8, 16]}
  wave_shift:      {needs: [dpp_row_bcast], step_widths: [32, 64]}
  permlane16:      {needs: [permlane16], broadcast_widths: [8, 8]}
  permlanex16:     {needs: [permlane16], xor_masks: [16, 31]}
  permlane64:      {needs: [permlane64], xor_masks: [32, 32]}
  permlane16_swap: {needs: [permlane16_swap], xor_masks: [16, 16]}
  permlane32_swap: {needs: [permlane32_swap], xor_masks: [32, 32]}
  swizzle:         {xor_masks: [1, 31], broadcast_widths: [2, 32]}
