// archs: gfx1250
KERNEL copy(unsigned lds_address, const bf16_t* a, int k, int m, int lda, int first_row) {
    // example
}
