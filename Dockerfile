FROM golang:1.27 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN make weir udfs

# This base has certificate authorities, time zones, /tmp and a user other than root, and nothing else.
FROM gcr.io/distroless/static:nonroot
COPY --from=build /src/bin/weir /usr/local/bin/weir
COPY --from=build /src/bin/udfs /udfs
WORKDIR /home/nonroot
ENTRYPOINT ["weir"]
