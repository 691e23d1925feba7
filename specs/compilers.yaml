# What differs between clang versions. Each row becomes the macro OPUS_CLANG_<NAME>, which is 0 or 1.
# Matrix and conversion rows carry their own signature differences.
format: 1
compiler_gates:
  native_bf16:         {since: 20,  about: bf16_t is __bf16 and not unsigned short}
  fp16_is_storage:     {since: 20, before: 24, about: "fp16_t is __fp16, whose arithmetic is done in fp32"}
  named_barriers:      {since: 22,  about: the named barrier type and the cluster builtins exist}
  saturates_floats:    {since: 23,  about: "a saturating convert from fp32 to a 32-bit integer is one instruction"}
  tdm_fifth_group:     {since: 23,  about: the tensor DMA builtins take a fifth descriptor group}
  crowds_wmma:         {before: 23, about: "a transcendental may follow a WMMA without the nops that it needs"}
  sinks_store_offset:  {before: 23, about: "with a 57-bit buffer base, part of a wide store's offset may escape the bounds check"}
