#!/bin/sh
# Prints the first Python that can run Wordspan, and nothing if there is none.
# With arguments, it tries those alone.

is_suitable() {
    "$1" -c 'import ensurepip, sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14))' 2> /dev/null
}

first_suitable() {
    for python in "$@"; do
        is_suitable "$python" && echo "$python" && exit
    done
}

if [ $# -gt 0 ]; then
    first_suitable "$@"
else
    first_suitable python3 python3.13 python3.12 python3.11
    # uv downloads one if it has none.
    command -v uv > /dev/null &&
        first_suitable "$(uv run --quiet --no-project --python 3.13 python -c 'import sys; print(sys.executable)')"
fi
