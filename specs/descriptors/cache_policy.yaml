# The cache policy operand of memory builtins. Source: "Cache Controls" in the RDNA4 and CDNA5 ISA guides.
format: 1
descriptors:
  - needs: [cache_scope_bits]
    dwords: 1
    rows:
      cache_policy:
        fields:
          temporal_hint: {bits: 2..0}
          scope:         {bits: 4..3}
          non_volatile:  {bits: 5}

      # An atomic reads the temporal hint as three switches.
      atomic_policy:
        fields:
          returning:    {bits: 0}
          non_temporal: {bits: 1}
          cascade:      {bits: 2}
          scope:        {bits: 4..3}
