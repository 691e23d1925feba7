# Where a wave runs, as s_getreg reads it. A row has the name that LLVM gives the register on the archs that have it,
# and only the fields that the emulator fills. Source: "Hardware ID" in the CDNA and RDNA ISA guides.
format: 1
descriptors:
  - needs: []
    dwords: 1
    rows:
      hw_id:
        fields:
          slot:   {bits: 3..0}
          simd:   {bits: 5..4}
          unit:   {bits: 11..8}
          engine: {bits: 14..13}  # later CDNA chips add bit 15, which the four emulated engines leave 0
          group:  {bits: 19..16}

      hw_id1:
        fields:
          slot:   {bits: 4..0}
          simd:   {bits: 9..8}
          unit:   {bits: 13..10}
          engine: {bits: 20..18}

      hw_id2:
        fields:
          group: {bits: 20..16}
