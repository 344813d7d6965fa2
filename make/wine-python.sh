#!/bin/sh
# The Python that `make test-windows` installed, on this checkout's code.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
python=$root/.tools/windows/python
exec env -i HOME="$root/.tools/windows" PATH=/usr/bin:/bin LANG=C.UTF-8 WINEDEBUG=-all \
  WINEPREFIX="$root/.tools/windows/prefix" WINEDLLOVERRIDES='mscoree,mshtml,winedbg.exe=;ucrtbase=n,b' \
  WINEPATH="Z:$python;Z:$python/Library/bin" PYTHONPATH="$(printf 'Z:%s;' "$root"/libs/* "$root"/services/*)" \
  wine "$python/python.exe" -P "$@"
