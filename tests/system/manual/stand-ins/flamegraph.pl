#!/bin/sh
# The real one, which Debian keeps off the PATH.
exec perl /run/flamegraph.pl "$@"
