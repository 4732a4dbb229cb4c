; namespace Shop.Carts { … }
(namespace_declaration name: (_) @name) @exports

; namespace Shop.Carts;
(file_scoped_namespace_declaration name: (_) @name) @exports

; partial class Cart { … }
(class_declaration name: (identifier) @name) @definition
(struct_declaration name: (identifier) @name) @definition
(record_declaration name: (identifier) @name) @definition
(interface_declaration name: (identifier) @name) @definition
(enum_declaration name: (identifier) @name) @definition
(delegate_declaration name: (identifier) @name) @definition

; int Total() { … }
(method_declaration name: (identifier) @name) @definition

; [Fact]
(attribute name: (_) @name) @assertion

; : Base<Cart>, IPriced
(base_list (_) @member)

; [assembly: CollectionBehavior(…)]
(global_attribute) @global
