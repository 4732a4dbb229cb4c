// Written by hand, in place of what protoc generates.
package shoppb

type Level struct{ Count int32 }
