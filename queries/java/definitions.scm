; class Cart {}
(class_declaration name: (identifier) @name) @definition
(interface_declaration name: (identifier) @name) @definition
(enum_declaration name: (identifier) @name) @definition
(record_declaration name: (identifier) @name) @definition
(annotation_type_declaration name: (identifier) @name) @definition

; int total() {}
(method_declaration name: (identifier) @name) @definition
(constructor_declaration name: (identifier) @name) @definition

; @Test
(marker_annotation) @assertion
(annotation) @assertion

; extends Base<Cart> implements Priced
(superclass (_) @member)
(super_interfaces (type_list (_) @member))
(extends_interfaces (type_list (_) @member))
