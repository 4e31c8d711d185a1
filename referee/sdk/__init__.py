"""Makes a Python function a bot."""
