; #import "./price.graphql"
; # import Order, Price from "types.graphql"
((comment) @import
  (#match? @import "^#[ \t]*import[ \t\"']"))
