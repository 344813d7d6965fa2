ARG BASE
FROM ${BASE}
COPY nats-server /usr/local/bin/
