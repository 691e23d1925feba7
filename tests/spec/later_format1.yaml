# Frozen, like format1/overlay.yaml: the columns and notations that came after the first release.
format: 1

codes:
  frozen_modes: {values: {0: not_empty, 5: offset}}
  load_temporal_hint: {values+: {7: frozen_hint}}

descriptors:
  buffer_gfx9:  {bounds: offset}
  buffer_gfx11: {fields+: {oob_select: {bits: 125..123, default: 5, codes: frozen_modes}, add_tid: delete}}

wait_families:
  gfx1250:
    counters+: {mccnt: [multicast]}
    instructions+: {s_wait_mccnt: {mccnt: [5..0]}}

conversions:
  cvt_f32_bf8: delete
  cvt_frozen: {result: fp32, source: e5m3, count: 1, call: [x0, part], needs: [tdm], since: 99, modifier: frozen}

bare_conversions:
  v_cvt_frozen_bare: {result: fp4, source: fp32, count: 8, takes: [seed, scale]}

matrix_controls:
  frozen_keep: {c_type: bool, means: nothing, assembly: {wmma: frozen.1}, codes: frozen_modes, hint: true}
