# Needs POSTGRES_PASSWORD and EVENHAND_API_KEYS, from the environment or a .env file.
x-evenhand: &evenhand
  build: .
  restart: unless-stopped
  init: true
  stop_grace_period: 30s
  depends_on:
    database:
      condition: service_healthy

x-database-access: &database-access
  EVENHAND_DATABASE_URL: postgresql://evenhand@database/evenhand
  # Apart from the URL, so that no character of it needs escaping.
  PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}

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
      <<: *database-access
      EVENHAND_API_KEYS: ${EVENHAND_API_KEYS:?set EVENHAND_API_KEYS to name:key}
    ports:
      - "127.0.0.1:8000:8000"

  worker:
    <<: *evenhand
    command: ["worker", "--workers", "2"]
    environment: *database-access
    # A worker has no port to probe; the evenhand_workers metric counts the living ones.
    healthcheck:
      disable: true

volumes:
  database:
