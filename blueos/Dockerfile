# From the top of the checkout:
#   docker buildx build -f blueos/Dockerfile --platform linux/arm/v7,linux/arm64 -t YOU/keelwatch:VERSION --push .
# The first Debian with Python 3.14.
FROM debian:forky-slim

COPY pyproject.toml README.md LICENSE blueos/install.sh /src/
COPY src /src/src
RUN DEBIAN_FRONTEND=noninteractive /src/install.sh /src

ARG VERSION=0.2.0
# The store shows these, so whoever publishes the image gives their own.
ARG AUTHORS=[]
ARG COMPANY={}
ARG LINKS={}
ARG README=""
LABEL version=$VERSION authors=$AUTHORS company=$COMPANY links=$LINKS readme=$README
LABEL type="tool" tags='["data-collection"]' requirements="core >= 1.3"

# The host's network, since BlueOS may bind its MAVLink port to loopback. The autopilot's logs are read-only.
# The autopilot shares this computer: Keelwatch gets half a core at most, and an eighth of the usual priority.
LABEL permissions='{ \
  "HostConfig": { \
    "NetworkMode": "host", \
    "Binds": [ \
      "/usr/blueos/extensions/keelwatch:/data:rw", \
      "/root/.config/blueos/ardupilot-manager/firmware/logs:/logs:ro" \
    ], \
    "CpuPeriod": 100000, \
    "CpuQuota": 50000, \
    "CpuShares": 128, \
    "Memory": 536870912, \
    "MemorySwap": 536870912, \
    "CapDrop": ["ALL"], \
    "ReadonlyRootfs": true, \
    "Tmpfs": {"/tmp": "size=16m"}, \
    "RestartPolicy": {"Name": "unless-stopped"} \
  } \
}'

ENV OPENBLAS_NUM_THREADS=1
ENTRYPOINT ["/opt/keelwatch/bin/python", "-m", "keelwatch.blueos"]
