; package com.shop
(package_header) @exports

; import com.shop.Cart as Basket
(source_file (import) @import)

; Cart
(identifier) @reference

; "rates.csv"
(string_literal) @literal
(multiline_string_literal) @literal
