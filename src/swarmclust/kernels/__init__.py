"""All compiled code. Kernels take clean arrays, allocate nothing and release the GIL."""
