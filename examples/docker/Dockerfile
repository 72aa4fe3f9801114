# n8n's official image, with the nodes. Build it from the root of the repository.
ARG N8N_VERSION=2.41.1

FROM node:24-slim AS build
WORKDIR /source
COPY . .
RUN npm ci && npm run build && npm pack && tar -xzf n8n-nodes-semantik-*.tgz

FROM n8nio/n8n:${N8N_VERSION}
COPY --from=build /source/package /opt/semantik/package
COPY --from=build /source/examples/docker/start.sh /opt/semantik/start.sh
# The last word is the image's own entry point.
ENTRYPOINT ["tini", "--", "sh", "/opt/semantik/start.sh", "/docker-entrypoint.sh"]
