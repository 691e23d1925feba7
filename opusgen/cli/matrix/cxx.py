"""C++ to paste."""

from opusgen.model import Model
from opusgen.model.matrix import Instruction, Signature
from opusgen.model.matrix.selector import Choice, Request

_NAMESPACE = "opus::matrix"


def _type(model: Model, name: str) -> str:
    return f"opus::{model.dtypes[name].cxx}" if name in model.dtypes else f"{_NAMESPACE}::{name}_t"


def instruction_type(model: Model, row: Instruction, a: str, b: str) -> str:
    """The row's traits. The dtypes are spelled out only where the row takes several."""
    arguments = [f"{_NAMESPACE}::id::{row.name}"]
    if len(row.a.dtypes) > 1 or len(row.b.dtypes) > 1:
        arguments += [_type(model, d if d in op.dtypes else op.dtypes[0]) for op, d in ((row.a, a), (row.b, b))]
    return f"{_NAMESPACE}::instruction<{', '.join(arguments)}>"


def selector_type(model: Model, request: Request, best: Choice) -> str:
    """What asks the C++ selector the same question, with the choices that were left open taken from the answer."""
    types = (request.a, request.b, request.c or best.instruction.d.dtypes[0])
    arguments = [*(_type(model, name) for name in types), str(best.m), str(best.n)]
    wanted = {
        "single_rate": request.single_rate,
        "sparse": request.sparse,
        f"scale_{request.scale_block}": request.scale_block,
    }
    options = " | ".join(f"{_NAMESPACE}::{name}" for name, chosen in wanted.items() if chosen)
    if request.k or options:
        arguments.append(str(request.k or 0))
    return f"{_NAMESPACE}::warp_gemm<{', '.join([*arguments, options] if options else arguments)}>"


def declaration(signature: Signature) -> str:
    """`(float a, ..., const int blgp) -> float x4`, where const marks what must be a constant."""
    arguments = (
        ("[{}]" if argument.variadic else "{}").format(f"{'const ' * argument.constant}{argument.type} {argument.role}")
        for argument in signature.arguments
    )
    return f"({', '.join(arguments)}) -> {signature.result}"
