"""An entrant's side of a league's site and HTTP API. It works on Windows, and needs no extra."""
