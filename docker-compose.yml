# Retally for a team. docs/deployment.md explains the settings, the proxy and backups.
name: retally

x-retally: &retally
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # For a model server on the host.
  extra_hosts: ["host.docker.internal:host-gateway"]
  # Any RETALLY_ setting or endpoint's key in .env reaches the app and the workers.
  env_file:
    - path: .env
      required: false
  volumes:
    - data:/data
    - models:/models
  depends_on:
    postgres:
      condition: service_healthy

x-database: &database
  RETALLY_DATABASE: postgresql://retally@postgres:5432/retally
  # Apart from the address, so that it may hold any character.
  PGPASSWORD: &password ${POSTGRES_PASSWORD:?Put a long random POSTGRES_PASSWORD in .env}

services:
  app:
    <<: *retally
    command: [retally, serve, --no-jobs]
    environment:
      <<: *database
      RETALLY_URL: ${RETALLY_URL:-http://localhost:${RETALLY_PORT:-8640}}
      # A proxy on the host arrives from Docker's private network. It names the real client.
      FORWARDED_ALLOW_IPS: ${FORWARDED_ALLOW_IPS:-172.16.0.0/12,192.168.0.0/16}
    ports:
      - 127.0.0.1:${RETALLY_PORT:-8640}:${RETALLY_PORT:-8640}
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - >-
          import http.client, os, sys;
          server = http.client.HTTPConnection('127.0.0.1', int(os.environ['RETALLY_PORT']));
          server.request('GET', '/api/v1/health');
          sys.exit(server.getresponse().status != 200)
      interval: 15s
      timeout: 10s
      start_period: 60s

  worker:
    <<: *retally
    command: [retally, worker]
    environment: *database
    healthcheck:
      test: [CMD, retally, worker, --check]
      interval: 60s
      timeout: 30s
      start_period: 60s

  postgres:
    image: postgres:17
    restart: unless-stopped
    # A worker and its child processes can hold some 30 connections.
    command: [postgres, -c, max_connections=300]
    shm_size: 256mb
    environment:
      POSTGRES_USER: retally
      POSTGRES_DB: retally
      POSTGRES_PASSWORD: *password
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that sets up a new database listens on its socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, retally]
      interval: 5s
      timeout: 5s
      retries: 12

volumes:
  data:
  models:
  postgres:
