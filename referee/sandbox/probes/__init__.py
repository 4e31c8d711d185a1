"""Small, bounded attempts to break out of the sandbox. They aim only at decoys made for the purpose."""
