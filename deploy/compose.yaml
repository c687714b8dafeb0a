name: wordspan

services:
  wordspan:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    environment:
      # The server can't see that only loopback is published, so a key must guard it.
      WORDSPAN_API_KEY: ${WORDSPAN_API_KEY:?set it in deploy/.env}
    ports:
      - 127.0.0.1:8000:8000
    volumes:
      - models:/models
      - data:/data  # Jobs.
      - /tmp  # Uploads. They can be gigabytes, so this is a volume and not a tmpfs.
    restart: unless-stopped
    stop_grace_period: 35s  # Longer than the drain.
    init: true
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    logging:
      driver: local  # It rotates; the default doesn't.

volumes:
  models:
  data:
