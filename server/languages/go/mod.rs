//! Go: static analysis, `go test`, `go vet` and golangci-lint.
