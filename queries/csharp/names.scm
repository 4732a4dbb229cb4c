; global using static Shop.Prices;
(using_directive) @import

; Cart
(identifier) @reference
