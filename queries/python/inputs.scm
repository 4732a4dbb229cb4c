; open("rates.json")
; os.getenv("HOME")
; mock.patch("shop.tax.RATE")
; The callee may go by any alias, so it is recognised after the file's imports are known.
(call) @call

; os.environ["HOME"]
; sys.modules["shop.tax"]
(subscript value: [(identifier) (attribute)] @lookup subscript: [(string) (identifier)] @name)

; "HOME" in os.environ
(comparison_operator [(string) (identifier)] @name . ["in" "not in"] . [(identifier) (attribute)] @lookup)

; HERE / "cases" / "short.txt"
(binary_operator operator: "/") @path

; "cases/short.txt"
(string) @literal
