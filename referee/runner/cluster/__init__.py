"""Tables on a Dask cluster. Needs the `cluster` extra, and is imported only for `--scheduler`."""
