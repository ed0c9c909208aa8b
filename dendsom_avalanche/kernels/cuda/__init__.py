"""The CuPy back end. It holds the same state as the CPU back end, so models move freely."""
