# Two replicas on PostgreSQL, behind nginx. Put certificate.pem, key.pem and a .env with the three variables beside this file.
x-toolyard: &toolyard
  build:
    context: ../..
    dockerfile: docs/deploy/Dockerfile
  init: true
  # Docker's defaults keep bubblewrap from making namespaces. Leave this out if no local server runs for members.
  security_opt: [seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]
  restart: unless-stopped
  stop_grace_period: 20s
  environment:
    TOOLYARD_URL: ${TOOLYARD_URL:?the public https address}
    TOOLYARD_SECRET: ${TOOLYARD_SECRET:?a long random text}
    TOOLYARD_DATABASE_URL: postgres://toolyard:${DATABASE_PASSWORD:?letters and digits}@database/toolyard?sslmode=disable
  depends_on:
    database:
      condition: service_healthy

services:
  toolyard-1: *toolyard
  toolyard-2: *toolyard

  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: toolyard
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: pg_isready -h 127.0.0.1 -U toolyard
      interval: 2s

  proxy:
    image: nginx:stable
    restart: unless-stopped
    ports:
      - "443:443"
    volumes:
      - ./nginx.conf:/etc/nginx/conf.d/default.conf:ro
      - ./certificate.pem:/etc/toolyard/certificate.pem:ro
      - ./key.pem:/etc/toolyard/key.pem:ro
    depends_on: [toolyard-1, toolyard-2]

volumes:
  database:
