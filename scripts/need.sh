#!/bin/sh
# Usage: need.sh PROGRAM DEBIAN_PACKAGE OTHER_PACKAGE
# Installs PROGRAM from the system's packages unless it is there already.
set -eu
program=$1 debian_package=$2 package=$3

has() { command -v "$1" >/dev/null; }
as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

has "$program" && exit
echo "$program is missing; installing it from the system's packages" >&2
if has apt-get; then
	as_root apt-get update -qq
	as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qqy --no-install-recommends "$debian_package"
elif has dnf; then
	as_root dnf install -y "$package"
elif has brew; then
	brew install "$package"
fi
has "$program" || { echo "please install $program and put it on the PATH" >&2; exit 1; }
