; def total(net): ...
; class Cart: ...
; @pytest.fixture, with the definition below it
[(function_definition) (class_definition) (decorated_definition)] @definition

; RATE = 2
; cart.total = 2
(assignment left: (_) @binding right: (_) @value)

; for path in paths: ...
(for_statement left: (_) @binding right: (_) @value)

; [path.name for path in paths]
(for_in_clause left: (_) @binding right: (_) @value)

; (path := find())
(named_expression name: (_) @binding value: (_) @value)

; with TemporaryDirectory() as folder: ...
(as_pattern . (_) @value alias: (_) @binding)

; lambda item: ...
(lambda_parameters (identifier) @binding)

; COUNTS["a"] += 1
(augmented_assignment left: [(attribute) (subscript)] @mutation)

; type(self).count = 1
; The grammar takes this for a type alias, so the target is `(self).count`.
(type_alias_statement left: (type [(attribute) (subscript)] @mutation))

; del COUNTS["a"]
(delete_statement (_) @mutation)

; global COUNT
(global_statement) @global

; shop.tax.RATE
(attribute) @member

; total
(identifier) @reference
