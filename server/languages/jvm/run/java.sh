#!/bin/sh
# Stands in for `java`. Gradle says which JDK each task would have used.
export @mark@
java=@java@
exec @tracer@ "${TCTX_JAVA:-$java}" "$@"
