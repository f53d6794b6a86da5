# From the repository's root: docker build --file deployments/Dockerfile --build-arg VERSION=1.2.3 --tag millrace .
FROM --platform=$BUILDPLATFORM golang:1.26.8-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -o /out/millrace \
        -ldflags="-s -w -X github.com/millrace/millrace/cmd/millrace/version.release=${VERSION:+v}${VERSION#v}" ./cmd/millrace \
    && mkdir /out/empty

# The program is static and carries its own time zones.
FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/millrace /usr/local/bin/millrace
# A new volume takes its owner from the folder that it is mounted on.
COPY --from=build --chown=65532:65532 /out/empty /data
COPY --from=build --chown=65532:65532 /out/empty /tmp
ENV PATH=/usr/local/bin
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["millrace"]
CMD ["serve", "--config=/etc/millrace/millrace.yaml", "--data-dir=/data", "--listen=0.0.0.0:8080"]
