"""An entrant's side of the HTTP API. It works on Windows, and needs no extra."""
