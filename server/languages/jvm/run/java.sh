#!/bin/sh
# Stands in for `java`. Gradle says which JDK each task would have used.
java=@java@
exec @tracer@ "${TCTX_JAVA:-$java}" "$@"
