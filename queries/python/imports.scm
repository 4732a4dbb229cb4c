; import shop.tax
(import_statement name: (dotted_name) @import)

; import shop.tax as tax
(import_statement name: (aliased_import name: (_) @import alias: (_) @alias))

; from ..shop import (tax, fees)
(import_from_statement module_name: (_) @import name: (dotted_name) @name)

; from shop import discount as rebate
(import_from_statement module_name: (_) @import name: (aliased_import name: (_) @name alias: (_) @alias))

; from shop import *
(import_from_statement module_name: (_) @import (wildcard_import) @name)

; __all__ = ["tax"]
((assignment left: (identifier) @_name right: (_) @exports)
 (#eq? @_name "__all__"))

; __all__ += ["fees"]
((augmented_assignment left: (identifier) @_name right: (_) @exports)
 (#eq? @_name "__all__"))

; if TYPE_CHECKING: ...
; if typing.TYPE_CHECKING: ...
((if_statement condition: [(identifier) (attribute)] @_condition consequence: (_) @unreachable)
 (#match? @_condition "^(_?(t|tp|ty|typing|typing_extensions)\\s*\\.\\s*)?TYPE_CHECKING$"))

; elif TYPE_CHECKING: ...
((elif_clause condition: [(identifier) (attribute)] @_condition consequence: (_) @unreachable)
 (#match? @_condition "^(_?(t|tp|ty|typing|typing_extensions)\\s*\\.\\s*)?TYPE_CHECKING$"))

; The `else` of: if not TYPE_CHECKING: ... else: ...
((if_statement
   condition: (not_operator argument: [(identifier) (attribute)] @_condition)
   alternative: (_) @unreachable)
 (#match? @_condition "^(_?(t|tp|ty|typing|typing_extensions)\\s*\\.\\s*)?TYPE_CHECKING$"))
