; int Cart::total() const { … }
(function_definition declarator: (_) @name) @definition

; class Cart { … };
(class_specifier name: (_) @name body: (_)) @definition

; struct cart { … };
(struct_specifier name: (_) @name body: (_)) @definition

; namespace shop { … }
(namespace_definition name: (_) @name) @definition

; total(3), cart.total()
(call_expression function: (_) @name) @call

; Cart cart;
(type_identifier) @reference
