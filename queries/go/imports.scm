; import "fmt", import f "fmt", import _ "fmt"
(import_spec
  name: (_)? @alias
  path: (_) @import)
