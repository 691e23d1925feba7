# What orders memory between waves. Sources: "Memory Model" in LLVM's AMDGPU usage notes, and "Data Dependency
# Resolution" in AMD's ISA guides. Where clang 19, 22 and 23 differ, a row asks for the least that any of them emits.
# Of the rows whose `needs` an arch meets, that with the most applies. An arch with none, such as gfx13, is checked for
# races but not for fences.
#
#   spread_by        the bit of the kernel descriptor that lets a workgroup span compute units; `spread: true` if it
#                    always may. Only then must a store complete before another wave of the workgroup relies on it
#   together, apart  the scope of a workgroup that is on one compute unit, and of one that is spread
#   cluster, device  the scopes of a cluster and of all workgroups
#     load, store    the modifiers that make an access atomic in the scope; with none, it looks like a plain one
#     release        instructions that write a cache back
#     acquire        instructions that invalidate one
#   streaming        modifiers of a non-temporal access, which is not atomic whatever else it has
#   volatile         modifiers of a volatile store. The compiler also waits for such a store at once
#   overtakes        for a copy or a tensor DMA, those of its own wave's earlier LDS accesses that it may pass
#
# Any one item of a list will do, and an instruction must have every word of the item.
format: 1
memory_models:
  gfx9:
    needs: [wait_gfx9]
    spread_by: {register: compute_pgm_rsrc3, bit: 16}
    apart:  {load: [glc], acquire: [buffer_wbinvl1_vol, buffer_wbinvl1]}
    device: {load: [glc], acquire: [buffer_wbinvl1_vol, buffer_wbinvl1]}
    streaming: [slc]

  cdna3:
    needs: [wait_gfx9, cache_sc_bits]
    spread_by: {register: compute_pgm_rsrc3, bit: 16}
    together: {load: [sc0], store: [sc0]}
    apart:    {load: [sc0], store: [sc0], acquire: [buffer_inv sc0, buffer_inv sc1]}
    device:   {load: [sc1, glc], store: [sc1, glc], release: [buffer_wbl2 sc1], acquire: [buffer_inv sc1]}
    streaming: [nt]
    volatile: [sc0 sc1]

  gfx10:
    needs: [wait_gfx10]
    spread_by: {register: compute_pgm_rsrc1, bit: 29}
    apart:  {load: [glc], acquire: [buffer_gl0_inv]}
    device: {load: [glc dlc], acquire: [buffer_gl1_inv]}
    streaming: [slc]

  gfx11:
    needs: [wait_gfx11]
    spread_by: {register: compute_pgm_rsrc1, bit: 29}
    apart:  {load: [glc], acquire: [buffer_gl0_inv]}
    device: {load: [glc], acquire: [buffer_gl1_inv]}
    streaming: [slc]
    volatile: [dlc]

  gfx12:
    needs: [wait_gfx12]
    spread_by: {register: compute_pgm_rsrc1, bit: 29}
    apart:
      load:    ["scope:SCOPE_SE"]
      store:   ["scope:SCOPE_SE"]
      acquire: ["global_inv scope:SCOPE_SE", "global_inv scope:SCOPE_DEV", "global_inv scope:SCOPE_SYS",
                "global_wbinv scope:SCOPE_SE", "global_wbinv scope:SCOPE_DEV", "global_wbinv scope:SCOPE_SYS"]
    device:
      load:    ["scope:SCOPE_DEV", "scope:SCOPE_SYS"]
      store:   ["scope:SCOPE_DEV", "scope:SCOPE_SYS"]
      acquire: ["global_inv scope:SCOPE_DEV", "global_inv scope:SCOPE_SYS",
                "global_wbinv scope:SCOPE_DEV", "global_wbinv scope:SCOPE_SYS"]
    volatile: ["scope:SCOPE_SYS"]

  gfx1250:
    needs: [wait_gfx1250]
    spread: true
    cluster: {load: ["scope:SCOPE_SE"], store: ["scope:SCOPE_SE"]}
    device:
      load:    ["scope:SCOPE_DEV", "scope:SCOPE_SYS"]
      store:   ["scope:SCOPE_DEV", "scope:SCOPE_SYS"]
      release: ["global_wb scope:SCOPE_DEV", "global_wb scope:SCOPE_SYS",
                "global_wbinv scope:SCOPE_DEV", "global_wbinv scope:SCOPE_SYS"]
      acquire: ["global_inv scope:SCOPE_DEV", "global_inv scope:SCOPE_SYS",
                "global_wbinv scope:SCOPE_DEV", "global_wbinv scope:SCOPE_SYS"]
    volatile: ["scope:SCOPE_SYS"]
    overtakes: {copy: [lds, copy], tensor: [lds]}
