package main

import (
	"net/http"

	"example.com/emporium/stock/levels"
	"example.com/emporium/stock/status"
)

func main() {
	inner := http.NewServeMux()
	inner.HandleFunc("GET /levels/{item}", levels.Show)
	mux := http.NewServeMux()
	mux.Handle("/stock/", http.StripPrefix("/stock", inner))
	mux.HandleFunc("/status", status.Show)
	panic(http.ListenAndServe("localhost:8081", mux))
}
