"""A league's nights, from the forecast to the signed record."""
