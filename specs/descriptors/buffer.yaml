# The buffer resource (V#) of each family. Source: "Buffer Resource" in AMD's ISA guides.
# The defaults make a raw buffer: addressed in bytes, and checked against num_records. Bits left out are zero.
format: 1
descriptors:
  - role: buffer
    dwords: 4
    config: 127..96  # the bits that make_buffer_rsrc takes from its last argument
    rows:
      buffer_gfx9:
        needs: [buffer_gfx9]
        bounds: offset_or_index
        fields:
          base:           {bits: 47..0}
          stride:         {bits: 61..48}
          cache_swizzle:  {bits: 62}
          swizzle_enable: {bits: 63}
          num_records:    {bits: 95..64}
          dst_sel:        {bits: 107..96}
          num_format:     {bits: 110..108}
          format:         {bits: 114..111, default: 4}  # 0 would mark the buffer as unbound
          index_stride:   {bits: 118..117}
          add_tid:        {bits: 119}
          type:           {bits: 127..126}

      buffer_gfx10:
        needs: [buffer_gfx10]
        fields:
          base:           {bits: 47..0}
          stride:         {bits: 61..48}
          cache_swizzle:  {bits: 62}
          swizzle_enable: {bits: 63}
          num_records:    {bits: 95..64}
          dst_sel:        {bits: 107..96}
          format:         {bits: 114..108, default: 20}
          index_stride:   {bits: 118..117}
          add_tid:        {bits: 119}
          resource_level: {bits: 120, default: 1}
          oob_select:     {bits: 125..124, default: 3, codes: bounds_modes}
          type:           {bits: 127..126}

      buffer_gfx11:
        needs: [buffer_gfx11]
        fields:
          base:           {bits: 47..0}
          stride:         {bits: 61..48}
          swizzle_enable: {bits: 63..62}
          num_records:    {bits: 95..64}
          dst_sel:        {bits: 107..96}
          format:         {bits: 113..108, default: 4}
          index_stride:   {bits: 118..117}
          add_tid:        {bits: 119}
          resource_level: {bits: 120, default: 1}  # gone from the guide, but AMD's libraries still set it
          oob_select:     {bits: 125..124, default: 3, codes: bounds_modes}
          type:           {bits: 127..126}

      buffer_gfx12:
        needs: [buffer_gfx12]
        fields:
          base:              {bits: 47..0}
          stride:            {bits: 61..48}
          swizzle_enable:    {bits: 63..62}
          num_records:       {bits: 95..64}
          dst_sel:           {bits: 107..96}
          format:            {bits: 113..108, default: 4}
          stride_scale:      {bits: 115..114}
          index_stride:      {bits: 118..117}
          add_tid:           {bits: 119}
          write_compression: {bits: 120, default: 1}
          compression:       {bits: 121}
          compression_mode:  {bits: 123..122}
          oob_select:        {bits: 125..124, default: 3, codes: bounds_modes}
          type:              {bits: 127..126}

      buffer_gfx1250:
        needs: [buffer_gfx1250]
        config: 127..124
        fields:
          base:           {bits: 56..0}
          num_records:    {bits: 101..57}
          stride:         {bits: 121..108}
          stride_scale:   {bits: 123..122}
          swizzle_enable: {bits: 124}
          oob_select:     {bits: 125, codes: byte_bounds_modes}
          type:           {bits: 127..126}
