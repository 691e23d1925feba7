# Wait counters. Sources: "Data Dependency Resolution" in AMD's ISA guides; the encodings agree with llvm-mc.
#
#   counters       what raises each counter until it completes:
#                    load, store   vector memory; an atomic is a load if it returns a value, else a store
#                    copy          a load that goes straight into LDS
#                    lds, scalar, tensor, export
#                  any other kind gives the counter a wait of its own name in the header
#   instructions   where each counter's threshold stands in the immediate, low part first; this gives its width
#   as_assembly    instructions that LLVM has no intrinsic for, with the register that precedes the immediate
format: 1
wait_families:
  gfx9:
    needs: [wait_gfx9]
    counters: {vmcnt: [load, store, copy], lgkmcnt: [lds, scalar], expcnt: [export]}
    instructions:
      s_waitcnt: {vmcnt: [3..0, 15..14], lgkmcnt: [11..8], expcnt: [6..4]}

  gfx10:
    needs: [wait_gfx10]
    counters: {vmcnt: [load], vscnt: [store], lgkmcnt: [lds, scalar], expcnt: [export]}
    instructions:
      s_waitcnt:         {vmcnt: [3..0, 15..14], lgkmcnt: [13..8], expcnt: [6..4]}
      s_waitcnt_vscnt:   {vscnt: [5..0]}
      s_waitcnt_vmcnt:   {vmcnt: [5..0]}
      s_waitcnt_lgkmcnt: {lgkmcnt: [5..0]}
      s_waitcnt_expcnt:  {expcnt: [2..0]}
    as_assembly: {s_waitcnt_vscnt: "null", s_waitcnt_vmcnt: "null", s_waitcnt_lgkmcnt: "null", s_waitcnt_expcnt: "null"}

  gfx11:
    needs: [wait_gfx11]
    counters: {vmcnt: [load], vscnt: [store], lgkmcnt: [lds, scalar], expcnt: [export]}
    instructions:
      s_waitcnt:         {vmcnt: [15..10], lgkmcnt: [9..4], expcnt: [2..0]}
      s_waitcnt_vscnt:   {vscnt: [5..0]}
      s_waitcnt_vmcnt:   {vmcnt: [5..0]}
      s_waitcnt_lgkmcnt: {lgkmcnt: [5..0]}
      s_waitcnt_expcnt:  {expcnt: [2..0]}
    as_assembly: {s_waitcnt_vscnt: "null", s_waitcnt_vmcnt: "null", s_waitcnt_lgkmcnt: "null", s_waitcnt_expcnt: "null"}

  gfx12:
    needs: [wait_gfx12]
    counters:
      loadcnt:   [load]
      storecnt:  [store]
      dscnt:     [lds]
      kmcnt:     [scalar]
      expcnt:    [export]
      samplecnt: [sample]
      bvhcnt:    [bvh]
    instructions:
      s_wait_loadcnt:        {loadcnt: [5..0]}
      s_wait_storecnt:       {storecnt: [5..0]}
      s_wait_dscnt:          {dscnt: [5..0]}
      s_wait_kmcnt:          {kmcnt: [4..0]}
      s_wait_expcnt:         {expcnt: [2..0]}
      s_wait_samplecnt:      {samplecnt: [5..0]}
      s_wait_bvhcnt:         {bvhcnt: [2..0]}
      s_wait_loadcnt_dscnt:  {loadcnt: [13..8], dscnt: [5..0]}
      s_wait_storecnt_dscnt: {storecnt: [13..8], dscnt: [5..0]}

  gfx1250:
    needs: [wait_gfx1250]
    counters:
      loadcnt:   [load]
      storecnt:  [store]
      dscnt:     [lds]
      kmcnt:     [scalar]
      asynccnt:  [copy]
      tensorcnt: [tensor]
      xcnt:      [translation]
    instructions:
      s_wait_loadcnt:        {loadcnt: [5..0]}
      s_wait_storecnt:       {storecnt: [5..0]}
      s_wait_dscnt:          {dscnt: [5..0]}
      s_wait_kmcnt:          {kmcnt: [4..0]}
      s_wait_asynccnt:       {asynccnt: [5..0]}
      s_wait_tensorcnt:      {tensorcnt: [5..0]}
      s_wait_xcnt:           {xcnt: [5..0]}
      s_wait_loadcnt_dscnt:  {loadcnt: [13..8], dscnt: [5..0]}
      s_wait_storecnt_dscnt: {storecnt: [13..8], dscnt: [5..0]}

  # From LLVM 23, which also assembles waits for async and tensor counters, but builds nothing that raises them.
  gfx13:
    needs: [wait_gfx13]
    counters:
      loadcnt:   [load]
      storecnt:  [store]
      dscnt:     [lds]
      kmcnt:     [scalar]
      expcnt:    [export]
      samplecnt: [sample]
    instructions:
      s_wait_loadcnt:        {loadcnt: [5..0]}
      s_wait_storecnt:       {storecnt: [5..0]}
      s_wait_dscnt:          {dscnt: [5..0]}
      s_wait_kmcnt:          {kmcnt: [4..0]}
      s_wait_expcnt:         {expcnt: [2..0]}
      s_wait_samplecnt:      {samplecnt: [5..0]}
      s_wait_loadcnt_dscnt:  {loadcnt: [13..8], dscnt: [5..0]}
      s_wait_storecnt_dscnt: {storecnt: [13..8], dscnt: [5..0]}
