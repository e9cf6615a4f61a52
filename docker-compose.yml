# Needs POSTGRES_PASSWORD and EVENHAND_API_KEYS, from the environment or a .env file.
x-evenhand: &evenhand
  build: .
  restart: unless-stopped
  init: true
  stop_grace_period: 30s
  depends_on:
    database:
      condition: service_healthy

x-settings: &settings
  EVENHAND_DATABASE_URL: postgresql://evenhand@database/evenhand
  # The password is kept out of the URL, so that no character of it needs escaping.
  PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
  # Each of these takes its value from the environment or .env, and otherwise keeps its default.
  EVENHAND_ALLOW_ANONYMOUS:
  EVENHAND_OPERATORS:
  EVENHAND_SESSION_HOURS:
  EVENHAND_LOG_LEVEL:
  EVENHAND_RETENTION_DAYS:
  EVENHAND_MAX_FILE_BYTES:
  EVENHAND_MAX_DECOMPRESSED_BYTES:
  EVENHAND_MAX_JSON_BYTES:
  EVENHAND_MAX_ROWS:
  EVENHAND_MAX_COLUMNS:
  EVENHAND_MAX_CANDIDATES:
  EVENHAND_MAX_GROUPS:
  EVENHAND_MAX_EVENTS:
  EVENHAND_MAX_QUEUED_JOBS:
  EVENHAND_MAX_WAIT_SECONDS:
  EVENHAND_MAX_JOB_SECONDS:
  EVENHAND_MAX_JOB_MEMORY_BYTES:
  EVENHAND_MAX_OUTAGE_SECONDS:
  EVENHAND_MAX_STALL_SECONDS:
  EVENHAND_REPORT_CACHE_BYTES:
  EVENHAND_POLL_SECONDS:
  EVENHAND_SPARE_WORKERS:

services:
  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: evenhand
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "evenhand"]
      interval: 5s
      retries: 12

  api:
    <<: *evenhand
    command: ["serve", "--host", "0.0.0.0", "--workers", "0"]
    environment:
      <<: *settings
      EVENHAND_API_KEYS: ${EVENHAND_API_KEYS:?set EVENHAND_API_KEYS to name:key}
    ports:
      - "127.0.0.1:8000:8000"

  worker:
    <<: *evenhand
    command: ["worker", "--workers", "2"]
    environment: *settings
    # A worker has no port to probe; the evenhand_workers metric counts the living ones.
    healthcheck:
      disable: true

volumes:
  database:
