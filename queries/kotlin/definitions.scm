; class Cart
(class_declaration name: (identifier) @name) @definition
(object_declaration name: (identifier) @name) @definition
(type_alias type: (identifier) @name) @definition

; fun Cart.total() = 0
(function_declaration name: (identifier) @name) @definition

; val rate = 2
(source_file (property_declaration (variable_declaration (identifier) @name)) @definition)

; @Test
(annotation) @assertion

; : Base(), Priced
(delegation_specifier) @member
