# Loads that transpose across lanes. Each lane gives the address of a run of elements. The two lists say, lowest bit
# first, which bit of the receiving lane (l) or of its element (e) makes each bit of the source's element and lane.
# The 6-bit loads and the 8-bit global load are left out, as AMD's guides and its emulator disagree on them.
#
# Sources: AMD's emulator. The figure in 10.9.2 of the CDNA5 guide shows the same for the wave32 rows, and Triton's
# lowering (MemoryOpToLLVM.cpp) for the LDS rows of 8 and 16 bits. ds_read_b64_tr_b4 has no second source.
format: 1
transposes:
  - needs: [ds_read_tr]
    offset_bits: 16
    rows:
      ds_read_b64_tr_b16: {bits: 16, element: [l0, l1],         lane: [l2, l3, e0, e1, l4, l5], builtin: ds_read_tr16_b64_v4i16, c_type: short}
      ds_read_b64_tr_b8:  {bits: 8,  element: [l0, l1, l2],     lane: [l3, e0, e1, e2, l4, l5], builtin: ds_read_tr8_b64_v2i32}
      ds_read_b64_tr_b4:  {bits: 4,  element: [l0, l1, l2, l3], lane: [e0, e1, e2, e3, l4, l5]}

  - needs: [ds_load_tr]
    ignores_exec: true
    rows:
      ds_load_tr16_b128: {bits: 16, element: [l0, l1, l2],     lane: [e0, e1, e2, l3, l4], builtin: ds_load_tr16_b128_v8i16, c_type: short}
      ds_load_tr8_b64:   {bits: 8,  element: [l0, l1, l2],     lane: [e0, e1, l3, e2, l4], builtin: ds_load_tr8_b64_v2i32}
      ds_load_tr4_b64:   {bits: 4,  element: [l0, l1, l2, l3], lane: [e0, e1, e2, l4, e3]}

  # The CDNA5 guide (11.2.4) pairs these with the LDS loads. RDNA4 has the first under its older name, whose builtin
  # serves both archs.
  - needs: [global_load_tr]
    rows:
      global_load_tr16_b128: {bits: 16, element: [l0, l1, l2],     lane: [e0, e1, e2, l3, l4]}
      global_load_tr_b128:   {bits: 16, element: [l0, l1, l2],     lane: [e0, e1, e2, l3, l4], builtin: global_load_tr_b128_v8i16, c_type: short}
      global_load_tr4_b64:   {bits: 4,  element: [l0, l1, l2, l3], lane: [e0, e1, e2, l4, e3], needs: [global_load_tr, ds_load_tr]}
