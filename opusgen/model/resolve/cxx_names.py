"""Names of rows and fields become C++ names, which the language must leave free."""

import re
from collections.abc import Container

from opusgen.spec.problems import Location, Problems

_KEYWORD = re.compile(
    r"alignas|alignof|and|and_eq|asm|auto|bitand|bitor|bool|break|case|catch|char|char(8|16|32)_t|class|co_await"
    r"|co_return|co_yield|compl|concept|const|consteval|constexpr|constinit|continue|decltype|default|delete|do|double"
    r"|(const|dynamic|reinterpret|static)_cast|else|enum|explicit|export|extern|false|float|for|friend|goto|if|inline"
    r"|int|long|mutable|namespace|new|noexcept|not|not_eq|nullptr|operator|or|or_eq|private|protected|public|register"
    r"|requires|return|short|signed|sizeof|static|static_assert|struct|switch|template|this|thread_local|throw|true"
    r"|try|typedef|typeid|typename|typeof|union|unsigned|using|virtual|void|volatile|wchar_t|while|xor|xor_eq"
)
_RESERVED = re.compile(r"\d|__|_[A-Z]|OPUS_")

FEATURE_MACROS = (
    "buffer_atomic_fadd_f32 buffer_atomic_fminmax_f32 buffer_atomic_pk_add_bf16 buffer_atomic_pk_add_f16 "
    "raw_ptr_atomic_fadd_f32_builtin raw_ptr_atomic_fadd_v2f16_builtin unsigned_tensor_d0 "
)
"""The names after OPUS_HAS_ that the header defines by itself."""
MATRIX_ENGINE = (
    "adaptor along_k argument argument_of axis axis_of bit bit_layout bit_of bits by_value bytes_in catalog "
    "changing_c code_in controls coordinates count_along default_wave element encode end expanded fragment "
    "fragment_of id impl index_of instruction is_control is_float lanes left_out loose mnk modifier n operand "
    "operation out_of_range packed place placement quirks reduced refuse registers reversed row scale_16 scale_32 "
    "scale_size select setting shares single_rate slots sparse stacked tile transpose_c type type_of unchecked "
    "warp_gemm wrapped "
)
"""The plain words that cxx/matrix declares where the tables' controls and types are declared too."""


def check_name(problems: Problems, name: str, at: Location, taken: Container[str] = ()) -> None:
    """Report a name that C++ keeps for itself, or that the header has `taken` in the same scope."""
    if _KEYWORD.fullmatch(name) or _RESERVED.match(name):
        problems.add(at, f"'{name}' cannot be a name in C++; choose another")
    elif name in taken:
        problems.add(at, f"the header has its own '{name}' there; choose another name")
