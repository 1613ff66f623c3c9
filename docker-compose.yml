# docs/deployment.md explains this file. It needs POSTGRES_PASSWORD, in .env or the environment.
name: sinktrace

x-sinktrace: &sinktrace
  image: sinktrace:cpu
  pull_policy: never
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # Any other SINKTRACE_ or AWS_ setting goes in .env.
  env_file:
    - path: .env
      required: false
  environment:
    SINKTRACE_DATABASE_URL: postgresql://sinktrace@database/sinktrace
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    SINKTRACE_STORAGE_URL: ${SINKTRACE_STORAGE_URL:-/storage}
    # A proxy on the host arrives from Docker's gateway, which has one of these addresses.
    SINKTRACE_TRUSTED_PROXIES: ${SINKTRACE_TRUSTED_PROXIES:-172.16.0.0/12,192.168.0.0/16}
  volumes:
    - storage:/storage
  depends_on:
    migrate:
      condition: service_completed_successfully

services:
  database:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: sinktrace
      POSTGRES_DB: sinktrace
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, as the image's first, temporary server listens only on a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, sinktrace]
      interval: 2s
      retries: 60

  migrate:
    <<: *sinktrace
    build: .
    command: [migrate]
    healthcheck:
      disable: true
    depends_on:
      database:
        condition: service_healthy

  api:
    <<: *sinktrace
    command: [serve, --no-worker, --host, 0.0.0.0, --port, "8000"]
    restart: unless-stopped
    stop_grace_period: 30s
    ports:
      - 127.0.0.1:${API_PORT:-8000}:8000

  worker:
    <<: *sinktrace
    command: [worker]
    restart: unless-stopped
    stop_grace_period: 30s
    healthcheck:
      # A worker touches its folder with each heartbeat.
      test:
        - CMD-SHELL
        - find "$$SINKTRACE_HOME/workers" -mindepth 1 -type d -mmin -1 | grep -q .
      interval: 10s
      start_period: 60s

  # docker compose run --rm retrain [--edges FILE --labels FILE]
  retrain:
    <<: *sinktrace
    profiles: [jobs]
    entrypoint: [sinktrace, retrain]
    command: []
    working_dir: /data
    volumes:
      - storage:/storage
      - ${DATA_DIR:-./data}:/data:ro
    healthcheck:
      disable: true

  # docker compose run --rm cli COMMAND
  cli:
    <<: *sinktrace
    profiles: [jobs]
    command: [--help]
    working_dir: /data
    volumes:
      - storage:/storage
      - ${DATA_DIR:-./data}:/data:ro
      - ${BACKUP_DIR:-./backups}:/backups
    healthcheck:
      disable: true

volumes:
  database:
  storage:
