# Queue mode. Put N8N_ENCRYPTION_KEY and POSTGRES_PASSWORD into a file .env in this folder, and run:
# docker compose -f compose.yaml -f compose.queue.yaml up -d
x-queue: &queue
  N8N_UNVERIFIED_PACKAGES_ENABLED: 'true'
  N8N_ENCRYPTION_KEY: ${N8N_ENCRYPTION_KEY:?put it into .env}
  EXECUTIONS_MODE: queue
  OFFLOAD_MANUAL_EXECUTIONS_TO_WORKERS: 'true'
  QUEUE_BULL_REDIS_HOST: redis
  QUEUE_HEALTH_CHECK_ACTIVE: 'true'
  DB_TYPE: postgresdb
  DB_POSTGRESDB_HOST: postgres
  DB_POSTGRESDB_USER: n8n
  DB_POSTGRESDB_PASSWORD: ${POSTGRES_PASSWORD:?put it into .env}

# Compose stops a service before those that it depends on. So n8n, which holds the triggers, stops
# while a worker can still finish its executions, and the databases stop last.
services:
  n8n:
    environment: *queue
    depends_on:
      worker:
        condition: service_healthy

  worker:
    build:
      context: ../..
      dockerfile: examples/docker/Dockerfile
    pull_policy: build
    command: worker
    restart: unless-stopped
    stop_grace_period: 60s
    environment: *queue
    volumes:
      # Retry on a report runs here, and reaches its trigger through this folder.
      - n8n_data:/home/node/.n8n
    healthcheck:
      test:
        - CMD
        - node
        - -e
        - fetch('http://127.0.0.1:5678/healthz/readiness').then(({ ok }) => process.exit(+!ok))
      interval: 5s
      start_period: 5m
    depends_on:
      postgres:
        condition: service_healthy
      redis:
        condition: service_started

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: n8n
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put it into .env}
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username n8n
      interval: 5s
      start_period: 1m
    volumes:
      - postgres_data:/var/lib/postgresql/data

  redis:
    image: redis:7
    command: redis-server --appendonly yes
    restart: unless-stopped
    volumes:
      - redis_data:/data

volumes:
  postgres_data:
  redis_data:
