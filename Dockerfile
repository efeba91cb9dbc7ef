FROM python:3.12.8-slim-bookworm

COPY pyproject.toml README.md /source/
COPY configs /source/configs
COPY varimp /source/varimp
RUN pip install --no-cache-dir '/source[cluster,s3]' && rm -r /source

# Compose replaces this user with the host's, who has no home folder here.
ENV HOME=/tmp
USER 1000:1000
WORKDIR /work
