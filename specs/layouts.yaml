# Where each element of a matrix operand lives. docs/tables-matrix.md explains the recipes.
#
# A recipe deals out the bits of an element's coordinates, lowest first, to the lane number and to the slot in the lane:
#   slot.k    what the lanes after it leave of k     lane.k    as many bits of k as there is room for
#   slot.k:8  eight values of k                      lane.~k   the same bits, highest first
#   .copy     these lanes repeat the others          .unused   these lanes hold nothing
#   .set      a modifier picks among these
# `ab` and `scale` are written for A; B has n for m. `ab.8` is `ab` for 8-bit elements. `index` follows A unless given.
format: 1

layouts:
  # CDNA3 and CDNA4 guides, 7.1.4
  mfma:
    confirmed: calculator
    recipes:
      ab: slot.k lane.m lane.block lane.k
      c:  slot.m:4 lane.n lane.m lane.block slot.m slot.block

  mfma_f64:
    confirmed: calculator
    recipes:
      ab: lane.m lane.block lane.k
      c:  lane.n lane.block lane.m slot.m

  # CDNA4 guide, 7.1.5 and 7.2.1
  mfma_f8f6f4:
    confirmed: sources
    doubt: >-
      For 8-bit operands the guide, AMD's emulator and Composable Kernel give each lane two runs of 16 values of k,
      as here. IREE and FlyDSL give it 32 in a row, which differs once scales vary along k or widths are mixed.
    recipes:
      ab:    slot.k lane.m lane.k
      ab.8:  slot.k:16 lane.m lane.k slot.k
      c:     slot.m:4 lane.n lane.m slot.m
      scale: lane.m lane.k slot.set

  # CDNA4 guide, 7.5.1.3
  smfmac_wide:
    confirmed: sources
    doubt: >-
      The guide has no lane table for A. Composable Kernel and AMD's emulator keep it contiguous in each lane, as here,
      although B comes in two runs. For 16-bit data the guide's text has 8-bit index sets; its table and LLVM have 16.
    recipes:
      a:    slot.k lane.m lane.k
      b.16: slot.k:8 lane.n lane.k slot.k
      b.8:  slot.k:16 lane.n lane.k slot.k
      c:    slot.m:4 lane.n lane.m slot.m

  # RDNA3 guide, 7.9
  wmma_rdna3:
    confirmed: calculator
    recipes:
      ab:   slot.k lane.m lane.copy
      c:    lane.n lane.m slot.m
      c.16: slot.set lane.n lane.m slot.m

  # RDNA4 guide, 7.12.2
  wmma_rdna4:
    confirmed: calculator
    recipes:
      ab:    slot.k lane.m lane.~k lane.unused
      ab.16: slot.k:4 lane.m lane.k slot.k
      c:     slot.m lane.n lane.~m

  # RDNA4 guide, 7.12.2 and 7.12.3
  swmmac_rdna4:
    confirmed: calculator
    recipes:
      ab:   slot.k lane.m lane.~k lane.unused
      a.16: slot.k:4 lane.m lane.k slot.k
      b.16: slot.k:8 lane.n lane.k slot.k
      c:    slot.m lane.n lane.~m

  # CDNA5 guide, 7.12.2
  wmma_wide:
    confirmed: sources
    recipes:
      ab:    slot.k:8 lane.m lane.k slot.k
      ab.32: slot.k lane.m lane.k
      c:     slot.m lane.n lane.m

  # CDNA5 guide, 7.12.6. A 32-row matrix is two 16-row ones in consecutive registers.
  wmma_f8f6f4:
    confirmed: sources
    doubt: >-
      The guide and AMD's emulator agree on these runs of k. FlyDSL has runs of 8 for every format, and a provisional
      32x16 layout of its own.
    recipes:
      ab:    slot.k:32 lane.m:16 lane.k slot.k slot.m
      ab.8:  slot.k:16 lane.m lane.k slot.k
      c:     slot.m:8 lane.n lane.m slot.m
      scale: slot.k lane.m lane.set

  # CDNA5 guide, 7.12.3 to 7.12.5
  swmmac_wide:
    confirmed: disputed
    doubt: >-
      The guide contradicts itself. A alternates between the lane halves as in its 7.12.2, though 7.12.4 can be read as
      contiguous. Lanes 0-15 hold the indices of the first half of k as in 7.12.4, though 7.12.3 puts each index in the
      lane of its element. Both choices are those of AMD's emulator, reported to match hardware for K=128.
    recipes:
      a:     slot.k:8 lane.m lane.k slot.k
      b:     slot.k:16 lane.n lane.k slot.k
      c:     slot.m lane.n lane.m
      index: slot.k lane.m lane.k
