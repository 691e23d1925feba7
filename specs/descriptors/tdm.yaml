# The tensor DMA descriptor (D#), as the four register groups that an instruction takes.
# Source: the CDNA5 ISA guide, 10.11.4. Dimension 0 is the innermost; extents and strides count elements.
format: 1
descriptors:
  - needs: [tdm]
    rows:
      tdm_group0:
        dwords: 4
        fields:
          count:              {bits: 1..0, default: 1}
          gather_index_32bit: {bits: 30}
          gather_enable:      {bits: 31}  # MLIR has these two the other way round; the guide and the hardware do not
          lds_addr:           {bits: 63..32}
          global_addr:        {bits: 120..64}  # of the tile, not of the tensor
          type:               {bits: 127..126, default: 2}

      tdm_group1:
        dwords: 8
        fields:
          workgroup_mask:         {bits: 15..0}
          data_size:              {bits: 17..16}  # log2(bytes)
          atomic_barrier_enable:  {bits: 18}
          iterate_enable:         {bits: 19}
          pad_enable:             {bits: 20}
          early_timeout:          {bits: 21}
          pad_interval:           {bits: 24..22}  # log2(bytes) - 3
          pad_amount:             {bits: 31..25}  # dwords - 1
          atomic_barrier_address: {bits: 47..32}
          tensor_dim0:            {bits: 79..48}
          tensor_dim1:            {bits: 111..80}
          tile_dim0:              {bits: 127..112}
          tile_dim1:              {bits: 143..128}  # in a gather, the number of row indices
          tile_dim2:              {bits: 159..144}
          tensor_dim0_stride:     {bits: 207..160}  # the step along dimension 1
          tensor_dim1_stride:     {bits: 255..208}

      # In a gather, groups 2 and 3 hold the row indices instead, lowest first.
      tdm_group2:
        dwords: 4
        fields:
          tensor_dim2:        {bits: 31..0}
          tensor_dim3:        {bits: 63..32}
          tensor_dim2_stride: {bits: 111..64}
          tile_dim3:          {bits: 127..112}

      tdm_group3:
        dwords: 4
        fields:
          tensor_dim3_stride: {bits: 47..0}
          tensor_dim4:        {bits: 79..48}
          tile_dim4:          {bits: 95..80}
