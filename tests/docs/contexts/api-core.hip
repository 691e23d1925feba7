// archs: gfx950
KERNEL containers(fp32x8_t* out) {
    // example
    *out = v;
}

// example

KERNEL partition(int* out, int pitch, int lane) {
    // example
    *out = u(1, 1);
}
