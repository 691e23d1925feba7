// archs: gfx950
KERNEL ordering(unsigned* counters, int tile) {
    // example
}

KERNEL division(unsigned* out, unsigned width, unsigned index) {
    unsigned row, column;
    // example
    out[row] = column;
}
