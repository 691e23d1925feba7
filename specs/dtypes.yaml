# Number types and their formats. docs/tables-numbers.md explains the columns.
# Sources: "Small Float Data Formats" and the block scale table of the CDNA3, CDNA4 and CDNA5 ISA guides.
format: 1
dtypes:
  - kind: float
    specials: ieee
    rows:
      fp64: {bits: 64, exponent: 11, numpy: float64,  cxx: [double]}
      fp32: {bits: 32, exponent: 8,  numpy: float32,  cxx: [float]}
      fp16: {bits: 16, exponent: 5,  numpy: float16,  cxx: [__fp16, _Float16],       gate: fp16_is_storage}
      bf16: {bits: 16, exponent: 8,  numpy: bfloat16, cxx: [__bf16, unsigned short], gate: native_bf16}

  - kind: float
    rows:
      fp8_ocp:  {bits: 8, exponent: 4, specials: nan,            numpy: float8_e4m3fn}
      bf8_ocp:  {bits: 8, exponent: 5, specials: ieee,           numpy: float8_e5m2}
      fp8_fnuz: {bits: 8, exponent: 4, specials: fnuz, bias: 8,  numpy: float8_e4m3fnuz}
      bf8_fnuz: {bits: 8, exponent: 5, specials: fnuz, bias: 16, numpy: float8_e5m2fnuz}
      fp6:      {bits: 6, exponent: 2, specials: none,           numpy: float6_e2m3fn}
      bf6:      {bits: 6, exponent: 3, specials: none,           numpy: float6_e3m2fn}
      fp4:      {bits: 4, exponent: 2, specials: none,           numpy: float4_e2m1fn}

  # Block scales
  - kind: float
    signed: false
    specials: nan
    rows:
      e8m0: {bits: 8, exponent: 8, numpy: float8_e8m0fnu}
      e5m3: {bits: 8, exponent: 5}

  - kind: int
    rows:
      i64: {bits: 64, numpy: int64, cxx: [long long]}
      i32: {bits: 32, numpy: int32, cxx: [int]}
      i16: {bits: 16, numpy: int16, cxx: [short]}
      i8:  {bits: 8,  numpy: int8,  cxx: [signed char]}
      i4:  {bits: 4,  numpy: int4,  stem: int4}

  - kind: int
    signed: false
    rows:
      u64: {bits: 64, numpy: uint64, cxx: [unsigned long long]}
      u32: {bits: 32, numpy: uint32, cxx: [unsigned int]}
      u16: {bits: 16, numpy: uint16, cxx: [unsigned short, char16_t], gate: native_bf16}
      u8:  {bits: 8,  numpy: uint8,  cxx: [unsigned char]}
      u4:  {bits: 4,  numpy: uint4,  stem: uint4}

# Types whose format depends on the arch's fp8 flavour.
flavoured_dtypes:
  fp8: {ocp: fp8_ocp, fnuz: fp8_fnuz, cxx: [_BitInt(8)]}
  bf8: {ocp: bf8_ocp, fnuz: bf8_fnuz, cxx: [unsigned _BitInt(8)]}
