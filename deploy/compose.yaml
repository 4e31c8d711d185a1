# Serves a league from a volume: see docs/guides/run-in-docker.md. A file .env beside this one may set:
#
#   DURAK_PORT=8000
#   DURAK_ADDRESS=0.0.0.0        lets other machines in, whatever this one's firewall says
#   DURAK_FLAGS=--unencrypted    for `referee serve`. This one lets their browsers send tokens without TLS

# The volumes are named after it, so they are found again wherever the checkout is.
name: durak

services:
  league:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    # `init` leaves an existing league as it is.
    command:
      - sh
      - -c
      - >-
        umask 077 && referee init &&
        exec referee serve --host 0.0.0.0 --port ${DURAK_PORT:-8000} --backups /backups ${DURAK_FLAGS:-}
    # No `tty`: the server would print the organiser's link, and Docker would keep it in the log.
    ports:
      # The same number on both sides, since it is part of that link.
      - "${DURAK_ADDRESS:-127.0.0.1}:${DURAK_PORT:-8000}:${DURAK_PORT:-8000}"
    volumes:
      # Not folders of the host, since Landlock does not work in those that Docker Desktop shares.
      # The league is /data/league, so that it can be moved aside for one that is restored.
      - data:/data
      - backups:/backups
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    stop_grace_period: 30s

volumes:
  data:
  backups:
