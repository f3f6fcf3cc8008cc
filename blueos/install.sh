#!/bin/sh
# Installs the checkout at $1 into /opt/keelwatch, on Debian 14 (forky). Nothing is compiled.
set -eu

# PyPI has no wheel of NumPy for 32-bit ARM, so the compiled packages come from Debian.
apt-get update
apt-get install -y --no-install-recommends ca-certificates python3-venv python3-numpy python3-lxml python3-markupsafe
rm -rf /var/lib/apt/lists/*
python3 -m venv --system-site-packages /opt/keelwatch

# Under a 64-bit kernel, a 32-bit system calls itself aarch64, and pip would go looking for Polars and SciPy.
as_built=""
[ "$(getconf LONG_BIT)" = 32 ] && as_built="linux32"
$as_built /opt/keelwatch/bin/pip install --no-cache-dir --prefer-binary "$1[mavlink,app]"
