# What `image: base` can stand for: Python, Node.js, git, and Chromium for widgets.
# The broker brings its own supervisor and user, so any image with python3 will do.
ARG BASE=python:3.13-slim

FROM ${BASE}
ARG PACKAGES="git nodejs npm chromium"
RUN apt-get update && apt-get install -y --no-install-recommends $PACKAGES && rm -r /var/lib/apt/lists/*
USER 65532:65532
