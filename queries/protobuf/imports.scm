; import public "shop/money.proto";
(import
  path: (string) @import)
