"""The pages and files that a league shows to everyone, whether they are written out or served."""
