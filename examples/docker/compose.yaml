# n8n with the Semantik nodes, at http://localhost:5678. To start it, and to upgrade it after a
# `git pull`, run in this folder: docker compose up -d
name: n8n-semantik

services:
  n8n:
    build:
      context: ../..
      dockerfile: examples/docker/Dockerfile
    pull_policy: build
    restart: unless-stopped
    # n8n takes up to 30 s to stop, and Docker would kill it after 10.
    stop_grace_period: 60s
    ports:
      - 127.0.0.1:5678:5678
    environment:
      # Without this, n8n 3 loads only the packages that n8n has verified.
      N8N_UNVERIFIED_PACKAGES_ENABLED: 'true'
    volumes:
      # Workflows, credentials, and each trigger's record of what it has run.
      - n8n_data:/home/node/.n8n

volumes:
  n8n_data:
