# REDIS_PASSWORD=choose-one docker compose -f deploy/compose.yaml up
# redis-cli -p 6380 -a choose-one BF.ADD seen alice
name: bfproxy

services:
  redis:
    image: redis:7.2
    command: [redis-server, --appendonly, "yes", --requirepass, "${REDIS_PASSWORD:?choose a password}"]
    volumes:
      - data:/data
    restart: unless-stopped

  bfproxy:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    environment:
      BFPROXY_BACKEND: redis://redis:6379
      BFPROXY_BACKEND_PASSWORD: ${REDIS_PASSWORD}
      BFPROXY_ADMIN: ":9380"
    ports:
      - 127.0.0.1:6380:6380
      - 127.0.0.1:9380:9380
    depends_on: [redis]
    read_only: true
    restart: unless-stopped
    stop_grace_period: 15s # longer than shutdown-timeout

volumes:
  data:
