"""The kernel's means of confinement, reached through ctypes."""
