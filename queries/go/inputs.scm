; os.Getenv
(selector_expression
  operand: (identifier) @name
  field: (field_identifier) @value) @member

; //go:embed letters/*.tmpl
((comment) @path
  (#match? @path "^//go:embed[ \t]"))
