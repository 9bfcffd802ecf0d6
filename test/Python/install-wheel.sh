#!/usr/bin/env bash
# Builds the wheel, and installs it into a new environment that also sees the packages of PYTHON.
#
#   install-wheel.sh PYTHON BUILD FOLDER
set -euo pipefail
python=$1 build=$2 folder=$3
rm -rf "$folder"
"$python" -m venv --without-pip --system-site-packages "$folder"
LANEFLOW_BUILD=$build flock "$build/wheel.lock" "$python" -m pip wheel --quiet --no-index --no-build-isolation \
  --config-settings "build-dir=$build/wheel" --wheel-dir "$folder" "$(dirname "$0")/../.."
"$folder/bin/python" -m pip install --quiet --no-index "$folder"/laneflow-*.whl
