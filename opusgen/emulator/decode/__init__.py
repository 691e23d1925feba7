"""From llvm-objdump's text to what an instruction's semantics are written against."""
