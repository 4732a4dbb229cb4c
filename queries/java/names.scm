; package com.shop;
(package_declaration) @exports

; import static com.shop.Prices.*;
(import_declaration) @import

; Cart
(identifier) @reference
(type_identifier) @reference

; "rates.csv"
(string_literal) @literal
