// Written by hand, in place of what protoc generates.
package emporium.messages;

public record Order(String id) {}
