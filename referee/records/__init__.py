"""What is stored of games and nights: replays and signed records, and how they are written, read and told."""
