# The two images that docker-compose.yml builds.

# Temporal's CLI is one static program. Here it gets a Debian base, and a data folder that its user owns.
FROM debian:trixie-slim AS temporal
COPY --from=temporalio/temporal:1.9.1 /usr/local/bin/temporal /usr/local/bin/temporal
RUN useradd --system --create-home --home-dir /var/lib/temporal temporal
USER temporal
ENV TEMPORAL_VERSION_CHECK_DISABLED=1
ENTRYPOINT ["temporal"]

# Temporal's worker has a native module that needs glibc.
FROM node:22-trixie-slim AS build
WORKDIR /opt/tidemark
COPY package.json package-lock.json ./
RUN npm ci --include=dev --ignore-scripts
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:22-trixie-slim AS worker
# For TLS to a Temporal elsewhere.
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/tidemark/package.json /opt/tidemark/
COPY --from=build /opt/tidemark/node_modules /opt/tidemark/node_modules
COPY --from=build /opt/tidemark/dist /opt/tidemark/dist
WORKDIR /project
# An empty config: the environment names the servers.
RUN ln -s /opt/tidemark/dist/src/cli/main.js /usr/local/bin/tidemark && touch config.yaml
USER node
CMD ["tidemark", "worker"]
