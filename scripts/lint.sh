#!/usr/bin/env bash
# Runs the formatter in check mode and the linters on all sources.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install.sh clang-format-22 clang-tidy-22 eslint flake8 mypy shellcheck
scripts/build.sh

sources() { git ls-files -z -- "$@"; }
sources '*.cpp' '*.h' '*.c' | xargs -0 clang-format-22 --dry-run --Werror
sources '*.sh' .ci/run | xargs -0 shellcheck
sources '*.js' | NODE_PATH=/usr/share/nodejs xargs -0 /usr/bin/eslint --format unix
sources '*.py' | xargs -0 /usr/bin/flake8 --max-line-length 120
sources '*.py' ':!test' | xargs -0 /usr/bin/mypy --strict --cache-dir build/mypy
sources '*.cpp' | xargs -0 -n 1 -P "$(nproc)" clang-tidy-22 -p build --quiet
