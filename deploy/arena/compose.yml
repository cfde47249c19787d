# An arena behind a TLS proxy. docs/deploying.md gives the steps.
#
# ARENA is the arena's folder, which belongs to user 65532, and DOMAIN is this machine's public name.
name: dethrone

x-dethrone: &dethrone
  image: dethrone-arena
  pull_policy: never
  read_only: true
  init: true
  tmpfs: ["/tmp:mode=1777,exec"]
  # The sandbox needs no capability or namespace.
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  ulimits:
    core: 0
  restart: unless-stopped

services:
  run:
    <<: *dethrone
    build:
      context: ../..
      dockerfile: deploy/arena/Dockerfile
    command: [run]
    environment: [HF_TOKEN, NATS_USER, NATS_PASSWORD, NATS_TOKEN, KATA_ROOM_AUTH_SECRET]
    volumes: ["${ARENA:?}:/arena"]

  serve:
    <<: *dethrone
    command: [serve, --listen, "0.0.0.0:8000"]
    depends_on: [run]
    networks: [site]
    # It sees neither the signing key nor anything else that is private.
    volumes: ["${ARENA:?}/ledger:/arena/ledger:ro", "${ARENA:?}/inbox:/arena/inbox"]

  proxy:
    image: caddy:2
    environment:
      DOMAIN: ${DOMAIN:?}
    ports: ["80:80", "443:443"]
    networks: [site, public]
    volumes: ["./Caddyfile:/etc/caddy/Caddyfile:ro", "certificates:/data"]
    read_only: true
    tmpfs: [/config]
    cap_drop: [ALL]
    cap_add: [NET_BIND_SERVICE]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

networks:
  public:
  site:
    internal: true

volumes:
  certificates:
