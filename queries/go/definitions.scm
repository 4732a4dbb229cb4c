; func TestSum(t *testing.T) {}
(source_file
  (function_declaration
    name: (identifier) @name) @definition)

; const key = "HOME", var count int
(const_spec
  (identifier) @binding)

(var_spec
  (identifier) @binding)

; func(key string, rest ...string)
(parameter_declaration
  (identifier) @binding)

(variadic_parameter_declaration
  (identifier) @binding)

; key := name
(short_var_declaration
  left: (expression_list
    (identifier) @binding))

; for _, key := range names
(range_clause
  left: (expression_list
    (identifier) @binding))

; case key := <-names
(receive_statement
  left: (expression_list
    (identifier) @binding))

; switch key := value.(type)
(type_switch_statement
  alias: (expression_list
    (identifier) @binding))
