; require("./units"), describe("cart", () => {}), readFileSync(path)
(call_expression) @call

; new URL("./worker.js", import.meta.url)
(new_expression) @call

; error.stack
((property_identifier) @member (#any-of? @member "stack" "prepareStackTrace" "getCallSites" "play"))
