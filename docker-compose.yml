# PostgreSQL, Temporal with its UI, and a tidemark worker. See docs/running.md.
#
#   docker compose up --build --wait
name: tidemark

services:
  postgres:
    image: postgres:18-trixie
    restart: unless-stopped
    # A promotion holds a few locks for each view that it switches. The default search path would begin with the
    # schema that has the user's name, which is the one that holds tidemark's state.
    command: [postgres, -c, max_locks_per_transaction=512, -c, max_wal_size=4GB, -c, search_path=public]
    shm_size: 512mb
    environment:
      POSTGRES_USER: tidemark
      POSTGRES_PASSWORD: &password ${TIDEMARK_POSTGRES_PASSWORD:-tidemark}
      POSTGRES_DB: warehouse
    ports:
      - 127.0.0.1:${TIDEMARK_POSTGRES_PORT:-5432}:5432
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      # Over TCP, since the server that sets up a new volume listens only on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, tidemark, --dbname, warehouse]
      interval: 2s
      timeout: 5s
      retries: 30

  # The dev server, which serves the UI too.
  temporal:
    build:
      context: .
      target: temporal
    restart: unless-stopped
    command: [server, start-dev, --ip, 0.0.0.0, --db-filename, /var/lib/temporal/temporal.db]
    ports:
      - 127.0.0.1:${TIDEMARK_TEMPORAL_PORT:-7233}:7233
      - 127.0.0.1:${TIDEMARK_TEMPORAL_UI_PORT:-8233}:8233
    volumes:
      - temporal:/var/lib/temporal
    healthcheck:
      test: [CMD, temporal, operator, namespace, describe, --namespace, default, --address, 127.0.0.1:7233]
      interval: 2s
      timeout: 5s
      retries: 30

  # It needs none of a project's files: each plan stores its models in the warehouse.
  worker:
    build:
      context: .
      target: worker
    restart: unless-stopped
    init: true
    environment:
      # In parts, so that the password needs no percent-encoding.
      TIDEMARK__GATEWAYS__MAIN__CONNECTION__HOST: postgres
      TIDEMARK__GATEWAYS__MAIN__CONNECTION__USER: tidemark
      TIDEMARK__GATEWAYS__MAIN__CONNECTION__PASSWORD: *password
      TIDEMARK__GATEWAYS__MAIN__CONNECTION__DATABASE: warehouse
      TEMPORAL_ADDRESS: temporal:7233
    depends_on:
      postgres:
        condition: service_healthy
      temporal:
        condition: service_healthy
    healthcheck:
      test: [CMD-SHELL, 'tidemark info --json | grep -q ''"hasWorker": true''']
      interval: 15s
      timeout: 20s
      retries: 4

volumes:
  postgres:
  temporal:
