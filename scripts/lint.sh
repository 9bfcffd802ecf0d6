#!/usr/bin/env bash
# Runs the formatter in check mode and the linters on all sources.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install.sh clang-format-22 clang-tidy-22 eslint flake8 libclang-22-dev mypy shellcheck
scripts/build.sh

sources() { git ls-files -z -- "$@"; }
sources '*.cpp' '*.h' '*.c' | xargs -0 clang-format-22 --dry-run --Werror
sources '*.sh' .ci/run '*/compute-sanitizer' | xargs -0 shellcheck
sources '*.js' | NODE_PATH=/usr/share/nodejs xargs -0 /usr/bin/eslint --format unix
sources '*.py' | xargs -0 /usr/bin/flake8 --max-line-length 120
sources '*.py' ':!test' | xargs -0 /usr/bin/mypy --strict --ignore-missing-imports --cache-dir build/mypy

flags=(-std=c++17 -Wall -Werror -isystem "$(llvm-config-22 --includedir)")
clang++-22 "${flags[@]}" -shared -fPIC scripts/OwnDeclarations.cpp -o build/OwnDeclarations.so
tidy=(clang-tidy-22 --quiet --load build/OwnDeclarations.so)
"${tidy[@]}" scripts/OwnDeclarations.cpp -- "${flags[@]}"
sources '*.cpp' ':!scripts' | xargs -0 -n 1 -P "$(nproc)" "${tidy[@]}" -p build
