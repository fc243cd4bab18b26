FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH VERSION
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH GOARM=7 go build -trimpath -o /out/syncline \
      -ldflags "-s -w -X github.com/syncline/syncline/internal/version.release=$VERSION" \
      ./cmd/syncline \
    && mkdir /out/data

# It has certificate authorities, time zones and /tmp, and no shell.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/syncline /usr/bin/syncline
COPY --from=build --chown=nonroot:nonroot /out/data /var/lib/syncline
COPY packaging/container.yaml /etc/syncline/syncline.yaml
ENV SYNCLINE_CONFIG=/etc/syncline/syncline.yaml SYNCLINE_DATA=/var/lib/syncline
VOLUME /var/lib/syncline
EXPOSE 7380
ENTRYPOINT ["syncline"]
CMD ["serve"]
