# A scheduler, workers and one run of a study. Results and the report appear in ./results.
#
#   VARIMP_USER=$(id -u):$(id -g) STUDY=configs/lebreton.yaml docker compose up --scale worker=4 --exit-code-from run
#
# No port is published. Other users of the host can still reach a container's address, so the services
# talk over TLS, with keys in ./.varimp-keys that only you can read.
x-varimp: &varimp
  build: .
  user: ${VARIMP_USER:-1000:1000}
  init: true
  volumes: [".:/work"]
  environment:
    SCHEDULER: tls://${VARIMP_HOST:-scheduler}:${VARIMP_PORT:-8786}
    OWN_HOST: ${VARIMP_HOST:-}
    TLS: --tls-ca-file .varimp-keys/certificate.pem --tls-cert .varimp-keys/certificate.pem --tls-key .varimp-keys/key.pem
    STUDY: ${STUDY:-configs/quickstart.yaml}
    DASK_DISTRIBUTED__ADMIN__LOW_LEVEL_LOG_LENGTH: "10"  # or the scheduler keeps old jobs in memory

services:
  scheduler:
    <<: *varimp
    command:
      - sh
      - -c
      - varimp keys .varimp-keys && exec dask scheduler --host $$SCHEDULER $$TLS --no-dashboard --dashboard-address 127.0.0.1:0
    healthcheck:
      # Expired keys must have been renewed before the others read them.
      test: [CMD, sh, -c, "openssl x509 -checkend 0 -noout -in .varimp-keys/certificate.pem && test -s .varimp-keys/key.pem"]
      interval: 1s
      retries: 60

  worker:
    <<: *varimp
    command:
      - sh
      - -c
      - exec dask worker $$SCHEDULER --host $${OWN_HOST:-$$(hostname)} $$TLS --nthreads 1 --no-dashboard --dashboard-address 127.0.0.1:0 --death-timeout 60
    depends_on: &ready
      scheduler: {condition: service_healthy}
    deploy: {replicas: 2}

  run:
    <<: *varimp
    command: [sh, -c, 'exec varimp run "$$STUDY" --scheduler $$SCHEDULER --keys .varimp-keys']
    depends_on:
      <<: *ready
      worker: {condition: service_started}
