"""A league's folder: settings, database, entries and nights."""
